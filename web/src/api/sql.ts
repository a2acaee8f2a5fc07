import { call, Failure } from "./client";

/** Text, so that no number is rounded. */
export type Cell = string | null;

export interface Rows {
  columns: { name: string; numeric: boolean }[];
  rows: Cell[][];
  plan: boolean;
  truncated: boolean;
  /** What the server said besides, if they come from `execute`. */
  notices?: string[];
}

export type Result = Rows | { changed?: number };

export interface Reply {
  /** Of the statements that ended well. */
  results: Result[];
  notices: string[];
  error?: { message: string; kind: "denied" | "cancelled" | "failed" };
  transaction: "none" | "open" | "failed";
  seconds: number;
}

interface Options {
  signal?: AbortSignal;
  worksheet?: string;
  maxRows?: number;
}

const MOST_ROWS = 50_000;
const CANCEL_EVERY_MS = 500;
const UNANSWERED = [0, 502, 504];

/** Aborting `signal` cancels the statement in the server, and the reply then says what became of it. */
export async function run(sql: string, options: Options = {}): Promise<Reply> {
  const { signal, worksheet, maxRows } = options;
  if (signal?.aborted) throw new Failure("The statement was cancelled before it started.", 0);
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const cancel = () => void call("cancel", { run: id }, { keepalive: true }).catch(() => undefined);
  let timer: number | undefined;
  const onAbort = () => {
    cancel();
    timer = setInterval(cancel, CANCEL_EVERY_MS); // The first may overtake the statement.
  };
  signal?.addEventListener("abort", onAbort);
  try {
    return await call<Reply>("sql", { sql, run: id, worksheet, max_rows: maxRows });
  } catch (error) {
    if (!(error instanceof Failure) || !UNANSWERED.includes(error.status)) throw error;
    cancel();
    throw new Failure(`${error.message} The statement may have run.`, error.status);
  } finally {
    signal?.removeEventListener("abort", onAbort);
    clearInterval(timer);
  }
}

/** Runs statements that must all end well, and gives the rows of each. */
export async function execute(statements: string[], signal?: AbortSignal): Promise<Rows[]> {
  const { results, notices, error } = await run(statements.join(";\n"), {
    signal,
    maxRows: MOST_ROWS,
  });
  if (error) throw new Failure(error.message, error.kind === "denied" ? 403 : 400);
  return results.map((result) => ({ ...("rows" in result ? result : NO_ROWS), notices }));
}

export async function rowsOf(sql: string, signal?: AbortSignal): Promise<Rows> {
  return (await execute([sql], signal))[0] ?? NO_ROWS;
}

export async function query<T>(sql: string, signal?: AbortSignal): Promise<T[]> {
  return records(await rowsOf(sql, signal));
}

/** The caller vouches that `T` has the result's columns. */
export function records<T>({ columns, rows }: Rows = NO_ROWS): T[] {
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, i) => [name, row[i]])) as T);
}

const NO_ROWS: Rows = { columns: [], rows: [], plan: false, truncated: false };
