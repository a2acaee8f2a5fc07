import { call } from "./client";
import { useLoad, type Load } from "./load";
import { records, type Cell, type Rows } from "./sql";
import { useMayRead } from "./user";

export interface Mirror {
  name: string;
  source: string;
  state: string;
  position: Cell;
  lag: Cell;
  retained_log_bytes: Cell;
  changes: Cell;
  warning: Cell;
  last_error: Cell;
  agent: Cell;
}

export interface MirrorTable {
  mirror: string;
  table_name: string;
  state: string;
  rows: Cell;
  progress: Cell;
  error: Cell;
  lake_namespace: string;
  lake_table: string;
}

export interface MirrorEvent {
  time: Cell;
  table_name: Cell;
  kind: string;
  message: string;
  count: string;
}

export interface Queue {
  database: string;
  table: string;
  state: string;
  files_loaded: string;
  rows_read: string;
  failed_files: string;
  last_error: Cell;
}

export interface DynamicTable {
  table_name: string;
  state: string;
  target_lag: string;
  refresh_mode: Cell;
  reason: Cell;
  lag: Cell;
  last_refresh: Cell;
  last_error: Cell;
  query: string;
}

export interface Agent {
  name: string;
  state: string;
  host: Cell;
  version: Cell;
  last_seen: Cell;
  mirrors: string;
  error: Cell;
}

export interface AgentSource {
  agent: string;
  name: string;
  source: string;
}

interface SystemTables {
  mirrors: Mirror;
  mirror_tables: MirrorTable;
  mirror_events: MirrorEvent;
  queues: Queue;
  dynamic_tables: DynamicTable;
  agents: Agent;
  agent_sources: AgentSource;
}

export const LIVE_MS = 2000;

/**
 * The live rows of a system table, or none if the user may not read it. With `of`, only those whose
 * first column is that.
 */
export function useJobs<Name extends keyof SystemTables>(
  table: Name,
  { of = "", everyMs = LIVE_MS } = {},
): Load<SystemTables[Name][]> {
  const may = useMayRead(table);
  return useLoad<SystemTables[Name][]>(
    JSON.stringify([table, of, may]),
    async (signal) => {
      if (!may) return [];
      const rows = await call<Rows>("jobs", { table, of }, { signal });
      if (rows.truncated) throw new Error(`There are too many to show. Query system.${table}.`);
      return records(rows);
    },
    may ? everyMs : undefined,
  );
}

export interface History {
  time: number[];
  lag: (number | null)[];
  rate: (number | null)[];
}

/** With no mirror, the worst lag and the total rate of all. */
export function useHistory(mirror = ""): Load<History> {
  return useLoad(mirror, (signal) => call<History>("history", { mirror }, { signal }), LIVE_MS);
}
