import { useEffect, useRef, useState } from "preact/hooks";
import { Failure, messageOf } from "./client";

export interface Load<T> {
  /** The latest that came. It stays while a later attempt runs, or fails. */
  data: T | undefined;
  error: Failure | undefined;
  /** True from the start, or from `reload`, until the answer. Polling does not count. */
  busy: boolean;
  reload: () => void;
}

interface Outcome<T> {
  key: string;
  round: number;
  data?: T;
  error?: Failure;
}

/**
 * Fetches again whenever `key` changes, and with `everyMs` also that long after each answer, while
 * the tab is visible.
 */
export function useLoad<T>(
  key: string,
  fetch: (signal: AbortSignal) => Promise<T>,
  everyMs?: number,
): Load<T> {
  const [round, setRound] = useState(0);
  const [outcome, setOutcome] = useState<Outcome<T>>();
  const latest = useRef(fetch);
  latest.current = fetch;

  useEffect(() => {
    const abort = new AbortController();
    const { signal } = abort;
    let timer: number | undefined;
    const poll = () => {
      if (!document.hidden) void attempt();
      else document.addEventListener("visibilitychange", poll, { once: true, signal });
    };
    const attempt = async () => {
      const news = await latest.current(signal).then(
        (data) => ({ data }),
        (error: unknown) => ({
          error: error instanceof Failure ? error : new Failure(messageOf(error), 0),
        }),
      );
      if (signal.aborted) return;
      setOutcome((old) => ({ key, round, data: old?.key === key ? old.data : undefined, ...news }));
      if (everyMs !== undefined) timer = setTimeout(poll, everyMs);
    };
    void attempt();
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [key, round, everyMs]);

  const current = outcome?.key === key ? outcome : undefined;
  return {
    data: current?.data,
    error: current?.error,
    busy: current?.round !== round,
    reload: () => setRound((last) => last + 1),
  };
}
