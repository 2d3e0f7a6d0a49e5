import type { ComponentChildren } from "preact";
import type { BreakdownRow, Figure, Sample } from "../api/model";

// This folder holds what the admin app and the portal both show. It imports neither's shell, nor the admin client.

/** The rows of each table of a customer's usage, by the end of its path. */
export interface UsageTables {
  usage: Sample;
  "p95/daily": Figure;
  "p95/monthly": Figure;
  breakdown: BreakdownRow;
}

export interface TimeRange {
  from: string;
  to: string;
}

/** One customer's usage, wherever it is read from. */
export interface UsageSource {
  read<Table extends keyof UsageTables>(table: Table, range?: TimeRange): Promise<UsageTables[Table][]>;
  /** The button that downloads a table. `what` names its content, such as "the daily p95". */
  csvButton(table: keyof UsageTables, what: string, range?: TimeRange): ComponentChildren;
}
