import type { Figure } from "../api/model";
import { count, money, plural, rate } from "../format";
import { Badge } from "../ui/Notice";
import { Denied, None, Subline, type Column } from "../ui/Table";

/** The columns of a day's or a month's p95. `revisionsUrl` leads to the history of a figure that was revised. */
export function figureColumns<Row extends Figure>(
  rows: Row[],
  revisionsUrl?: (row: Row) => string,
): (Column<Row> | false)[] {
  return [
    { title: "p95 (rps)", kind: "number", cell: (row) => <strong>{rate(row.p95_rps)}</strong> },
    { title: "Offered p95", kind: "number", minor: true, cell: (row) => rate(row.p95_offered_rps) },
    { title: "Requests", kind: "number", minor: true, cell: (row) => count(row.requests) },
    { title: "Denied", kind: "number", minor: true, cell: (row) => <Denied n={row.denied} /> },
    { title: "Tier", minor: true, cell: tier },
    rows.some((row) => row.price) && {
      title: "Price",
      minor: true,
      kind: "number",
      cell: (row) => (row.price ? money(row.price, row.currency) : <None />),
    },
    { title: "Notes", kind: "text", cell: (row) => notes(row, revisionsUrl?.(row)) },
  ];
}

function tier(figure: Figure) {
  return (
    <>
      {figure.tier_name || figure.tier || <None>No tier</None>}
      <Subline>{figure.state}</Subline>
    </>
  );
}

function notes(figure: Figure, revisionsUrl?: string) {
  const { final, slots, partial, revision, covering_tier_name: covering } = figure;
  return (
    <div class="row">
      {!final && <Badge>So far</Badge>}
      {final && slots === 0 && <Badge>No usage</Badge>}
      {final && slots > 0 && partial && (
        <Badge>{figure.period.length > 7 ? "Partial day" : "Partial month"}</Badge>
      )}
      {figure.above_tier && <Badge tone="warn">{covering ? `Needs ${covering}` : "Above every tier"}</Badge>}
      {!figure.above_tier && covering && slots > 0 && figure.covering_tier !== figure.tier && (
        <Badge>Fits {covering}</Badge>
      )}
      {figure.slots_down > 0 && <Badge tone="bad">{plural(figure.slots_down, "slot")} down</Badge>}
      {revision > 1 &&
        (revisionsUrl ? <a href={revisionsUrl}>Revision {revision}</a> : <Badge>Revised</Badge>)}
    </div>
  );
}
