import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { count } from "../format";
import { filterBy } from "../location";
import { Icon } from "./Icon";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** "number" aligns to the right, "text" may wrap, "time" wraps on a phone, and "actions" has no visible title. */
  kind?: "number" | "text" | "time" | "narrow" | "actions";
  /** Left out at phone width. */
  minor?: boolean;
  /** The value of the URL's `sort` that orders by this column; a leading "-" is descending. */
  sort?: string;
}

export interface TableProps<Row> {
  label: string;
  columns: (Column<Row> | false)[];
  rowKey: (row: Row) => string | number;
  empty: ComponentChildren;
  sortedBy?: string;
  /** Its rows change by themselves. They then keep their places while one of them has the focus. */
  live?: boolean;
}

export function Table<Row>(props: TableProps<Row> & { rows: Row[] }) {
  const body = useRef<HTMLTableSectionElement>(null);
  const shown = useRef(props.rows);
  const held = props.live && body.current?.contains(document.activeElement);
  const latest = (row: Row) => props.rows.find((one) => props.rowKey(one) === props.rowKey(row)) ?? row;
  const rows = (shown.current = held ? shown.current.map(latest) : props.rows);
  if (rows.length === 0) return <>{props.empty}</>;
  const columns = props.columns.filter((column) => column !== false);
  return (
    <div class="table" role="group" aria-label={props.label} tabIndex={0}>
      <table aria-label={props.label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <Heading key={column.title} column={column} sortedBy={props.sortedBy} />
            ))}
          </tr>
        </thead>
        <tbody ref={body}>
          {rows.map((row) => (
            <tr key={props.rowKey(row)}>
              {columns.map((column) => (
                <td key={column.title} class={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function classOf<Row>({ kind, minor }: Column<Row>): string {
  return `${kind ?? ""} ${minor ? "minor" : ""}`;
}

const reversed = (sort: string) => (sort.startsWith("-") ? sort.slice(1) : `-${sort}`);

function Heading<Row>({ column, sortedBy }: { column: Column<Row>; sortedBy?: string }) {
  const { title, sort, kind } = column;
  const active = sort && sortedBy && [sort, reversed(sort)].includes(sortedBy) ? sortedBy : undefined;
  const order = active?.startsWith("-") ? "descending" : "ascending";
  return (
    <th scope="col" class={classOf(column)} aria-sort={active ? order : undefined}>
      {sort ? (
        <button type="button" onClick={() => filterBy({ sort: active ? reversed(active) : sort })}>
          {title}
          {active && <Icon name={order === "ascending" ? "up" : "down"} />}
        </button>
      ) : (
        <span class={kind === "actions" ? "unseen" : undefined}>{title}</span>
      )}
    </th>
  );
}

/** Stands for a value that is not set. */
export function None({ children = "–" }: { children?: ComponentChildren }) {
  return <span class="muted">{children}</span>;
}

/** A second line in a cell, for a fact that must stay in view at phone width. */
export function Subline({ children }: { children: ComponentChildren }) {
  return <div class="subline">{children}</div>;
}

export function Denied({ n }: { n: number }) {
  return n > 0 ? <span class="toned bad">{count(n)}</span> : <None>0</None>;
}
