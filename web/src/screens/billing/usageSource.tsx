import { api, csvUrl, data, everyPage } from "../../api/client";
import type { BreakdownRow } from "../../api/model";
import { Button } from "../../ui/Button";
import type { TimeRange, UsageSource, UsageTables } from "../../usage/source";

/** A customer's usage, as the admin API gives it. */
export function usageSource(id: string): UsageSource {
  return {
    async read<Table extends keyof UsageTables>(table: Table, range?: TimeRange) {
      // The four routes take the same parameters, so one of them stands for all in the types.
      const path = `/customers/{id}/${table}` as "/customers/{id}/usage";
      const rows: unknown[] = await everyPage((page) =>
        api.GET(path, { params: { path: { id }, query: { ...page, from: range?.from, to: range?.to } } }),
      );
      if (table === "breakdown") await labelTokens(id, rows as BreakdownRow[]);
      return rows as UsageTables[Table][];
    },
    csvButton: (table, what, range) => (
      <Button
        icon="download"
        download
        label={`CSV of ${what}`}
        href={csvUrl(`/customers/${id}/${table}`, { from: range?.from, to: range?.to })}
      >
        CSV
      </Button>
    ),
  };
}

const mostLabelledTokens = 1000;

/** Labels tokens with their notes. The breakdown has none, because the customer reads it too. */
async function labelTokens(customer: string, rows: BreakdownRow[]): Promise<void> {
  const tokenRows = rows.filter(({ kind }) => kind === "token");
  if (tokenRows.length === 0) return;
  const { items } = await data(
    api.GET("/tokens", { params: { query: { customer, limit: mostLabelledTokens } } }),
  );
  const notes = new Map(items.map(({ id, note }) => [id, note]));
  for (const row of tokenRows) row.label = notes.get(row.id) ?? "";
}
