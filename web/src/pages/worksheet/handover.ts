import { qualified, type TableName } from "../../api/quote";
import { go } from "../../route";

// Not in the address, or another site could link to a statement and have it run.
let waiting: string | undefined;

/** Adds a query to the worksheet, and runs it there. */
export function openInWorksheet(sql: string): void {
  waiting = sql;
  go("sql");
}

export function takeHandover(): string | undefined {
  const sql = waiting;
  waiting = undefined;
  return sql;
}

export function sampleOf(table: TableName): string {
  return `SELECT * FROM ${qualified(table)} LIMIT 100`;
}
