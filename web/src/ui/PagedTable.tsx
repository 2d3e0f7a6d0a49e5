import { useRef } from "preact/hooks";
import type { Query } from "../api/query";
import { count } from "../format";
import { here, navigate, useParam } from "../location";
import { Button } from "./Button";
import { Loaded } from "./Loaded";
import { Table, type TableProps } from "./Table";

export const pageSize = 50;

interface List<Row> {
  items: Row[];
  next?: string;
  total?: number;
}

/** One page of a list. The page's cursor is the URL's `cursor`. */
export function PagedTable<Row>({ query, ...table }: TableProps<Row> & { query: Query<List<Row>> }) {
  const cursor = useParam("cursor");
  // Cursors lead only forwards, so each page remembers the one that led to it.
  const cameFrom = useRef(new Map<string | undefined, string | undefined>()).current;
  const turn = (to: string | undefined) => {
    navigate(here({ cursor: to }));
    scrollTo(0, 0);
  };
  const forwards = (next?: string) => {
    cameFrom.set(next, cursor);
    turn(next);
  };

  return (
    <Loaded query={query}>
      {({ items, next, total }) => (
        <div class="paged" aria-busy={query.stale}>
          <Table {...table} rows={items} />
          {(cursor ?? next) && (
            <nav class="pager" aria-label={`Pages of ${table.label}`}>
              <span class="muted">{total !== undefined && `${count(total)} in all`}</span>
              <Button disabled={!cursor} onClick={() => turn(cameFrom.get(cursor))}>
                {cursor && !cameFrom.has(cursor) ? "First page" : "Previous"}
              </Button>
              <Button disabled={!next || query.stale} onClick={() => forwards(next)}>
                Next
              </Button>
            </nav>
          )}
        </div>
      )}
    </Loaded>
  );
}
