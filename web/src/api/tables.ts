import { call } from "./client";
import { useLoad, type Load } from "./load";
import type { TableName } from "./quote";
import type { Cell } from "./sql";

export interface Table extends TableName {
  kind: "table" | "view" | "link";
  /** The user's privileges on it. */
  select: boolean;
  alter: boolean;
}

export interface Listing {
  tables: Table[];
  truncated: boolean;
}

export interface Summary {
  committed_ms: number;
  files: Cell;
  bytes: Cell;
}

export const SLOW_MS = 15_000;

export function useTables(): Load<Listing> {
  return useLoad("", (signal) => call<Listing>("tables", {}, { signal }), SLOW_MS);
}

export function keyOf({ space, name }: TableName): string {
  return JSON.stringify([space, name]);
}

/** By `keyOf`. The server reads each table's metadata, so give it only those on the screen. */
export function useSummaries(tables: TableName[]): Load<Map<string, Summary | null>> {
  const fetch = async (signal: AbortSignal) => {
    const all = await call<(Summary | null)[]>("summaries", { tables }, { signal });
    return new Map(tables.map((table, i) => [keyOf(table), all[i] ?? null]));
  };
  return useLoad(tables.map(keyOf).join(), fetch, SLOW_MS);
}
