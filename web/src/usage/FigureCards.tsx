import type { Figure } from "../api/model";
import { useQuery, type Query } from "../api/query";
import { serverNow } from "../clock";
import { here, useParam } from "../location";
import { figureColumns } from "../parts/figures";
import { Empty, Loaded } from "../ui/Loaded";
import { Card } from "../ui/Page";
import { Table } from "../ui/Table";
import type { UsageSource } from "./source";
import { spanOf, wholeDaysOf } from "./span";

interface Props {
  source: UsageSource;
  monthly: Query<Figure[]>;
  /** Leads to the history of a figure that was revised. */
  revisionsUrl?: (figure: Figure) => string;
}

/** The p95 of each month, and of each day in the period that the URL names. */
export function FigureCards({ source, monthly, revisionsUrl }: Props) {
  const period = useParam("period");
  const { month } = spanOf(period, serverNow());
  const isChosen = period?.startsWith(month);
  const { from, to, title } = wholeDaysOf(isChosen ? month : "days", serverNow());
  const daily = useQuery(() => source.read("p95/daily", { from, to }), [source, from, to], { every: 15_000 });
  return (
    <>
      <Card title="Monthly p95" actions={source.csvButton("p95/monthly", "the monthly p95")}>
        <Figures label="Monthly p95" query={monthly} revisionsUrl={revisionsUrl} />
      </Card>
      <Card
        title="Daily p95"
        about={isChosen ? title : `${title}. Choose a month above for its days.`}
        actions={source.csvButton("p95/daily", "the daily p95")}
      >
        <Figures label="Daily p95" query={daily} revisionsUrl={revisionsUrl} />
      </Card>
    </>
  );
}

function Figures({
  label,
  query,
  revisionsUrl,
}: Pick<Props, "revisionsUrl"> & { label: string; query: Query<Figure[]> }) {
  return (
    <Loaded query={query}>
      {(figures) => (
        <Table
          label={label}
          rows={figures.toReversed()}
          rowKey={(figure) => figure.period}
          columns={[{ title: "Period", cell: periodLink }, ...figureColumns(figures, revisionsUrl)]}
          empty={
            <Empty title="No usage to rank">
              Figures start when the first five-minute slot with traffic has ended.
            </Empty>
          }
        />
      )}
    </Loaded>
  );
}

function periodLink({ period }: Figure) {
  return (
    <a href={here({ period })} onClick={() => scrollTo(0, 0)}>
      {period}
    </a>
  );
}
