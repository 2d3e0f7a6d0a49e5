import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import { useEvent } from "../events";
import { Problem } from "./problem";

export interface Query<T> {
  /** The latest answer for these inputs. It stays while it is loaded again. */
  data?: T;
  error?: Problem;
  /** Whether the answer for these inputs has yet to come. */
  stale: boolean;
  reload: () => void;
}

interface WritableQuery<T> extends Query<T> {
  /** Takes what a write has answered, without asking again. */
  replace: (data: T) => void;
}

interface Options {
  /** Asks again this many milliseconds after each answer, while the tab is in view. */
  every?: number;
  /** Does not ask again after a write: a form must keep the version that it was filled from. */
  pinned?: boolean;
  /** Keeps the answer for earlier inputs until the new one comes, so that a list does not flicker as a search is typed. */
  keepPrevious?: boolean;
}

/** Loads data when `inputs` change, and again after any write. */
export function useQuery<T>(
  load: () => Promise<T>,
  inputs: unknown[],
  options: Options = {},
): WritableQuery<T> {
  const { every, pinned, keepPrevious } = options;
  // eslint-disable-next-line react-hooks/exhaustive-deps -- checked where useQuery is called
  const ask = useCallback(load, inputs);
  const [answer, setAnswer] = useState<{ to?: typeof ask; data?: T; error?: Problem }>({});
  const [round, setRound] = useState(0);
  const reload = useCallback(() => setRound((n) => n + 1), []);

  useEvent("data-changed", () => {
    if (!pinned) reload();
  });

  useLayoutEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    const repeat = () => {
      if (wanted && every) timer = window.setTimeout(() => (document.hidden ? repeat() : reload()), every);
    };
    ask()
      .then((data) => {
        if (wanted) setAnswer({ to: ask, data });
      })
      .catch((cause: unknown) => {
        if (!wanted) return;
        const error = Problem.of(cause);
        // What was loaded stays on show through an outage, but not once it is gone or refused.
        setAnswer((old) => ({
          to: ask,
          error,
          data: old.to === ask && error.temporary ? old.data : undefined,
        }));
      })
      .finally(repeat);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [ask, round, every, reload]);

  const replace = (data: T) => setAnswer({ to: ask, data });
  const stale = answer.to !== ask;
  if (stale) return { data: keepPrevious ? answer.data : undefined, stale, reload, replace };
  return { data: answer.data, error: answer.error, stale, reload, replace };
}
