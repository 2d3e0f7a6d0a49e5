import { api, csvUrl, everyPage } from "../../api/client";
import { Button } from "../../ui/Button";
import type { TimeRange, UsageSource, UsageTables } from "../../usage/source";

/** A customer's usage, as the admin API gives it. */
export function usageSource(id: string): UsageSource {
  return {
    read<Table extends keyof UsageTables>(table: Table, range?: TimeRange) {
      // The four routes take the same parameters, so one of them stands for all in the types.
      const path = `/customers/{id}/${table}` as "/customers/{id}/usage";
      const rows = everyPage((page) =>
        api.GET(path, { params: { path: { id }, query: { ...page, from: range?.from, to: range?.to } } }),
      );
      return rows as Promise<UsageTables[Table][]>;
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
