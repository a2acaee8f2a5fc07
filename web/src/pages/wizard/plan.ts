import { identifier, literal } from "../../api/quote";
import { query, type Cell } from "../../api/sql";

/** What the user has said of the database. All of it stays while they go back and forth. */
export interface Source {
  reach: "direct" | "agent";
  form: "postgres" | "mysql" | "url";
  host: string;
  port: string;
  database: string;
  user: string;
  password: string;
  url: string;
  agent: string;
  agentSource: string;
}

export const NO_SOURCE: Source = {
  reach: "direct",
  form: "postgres",
  host: "",
  port: "",
  database: "",
  user: "",
  password: "",
  url: "",
  agent: "",
  agentSource: "",
};

function urlOf({ form, host, port, database, user, password, url }: Source): string {
  if (form === "url") return url.trim();
  const login = [user, password].filter(Boolean).map(encodeURIComponent).join(":");
  const bare = host.trim();
  const place = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i.test(bare) ? `[${bare}]` : bare;
  return `${form}://${login}@${place}${port && `:${port}`}/${encodeURIComponent(database)}`;
}

function clauseOf(source: Source): string {
  return source.reach === "agent"
    ? `FROM AGENT ${identifier(source.agent)} SOURCE ${identifier(source.agentSource)}`
    : `FROM ${literal(urlOf(source))}`;
}

export function suggestedName(source: Source): string {
  const given = source.reach === "agent" ? source.agentSource : urlOf(source).split("?")[0];
  return /[^/@]*$/.exec(given ?? "")?.[0].replace(/(%..|\W)+/g, "_") || "mirror";
}

export interface Finding {
  kind: "prerequisite" | "table" | "notice";
  name: string;
  ok: boolean;
  detail: Cell;
}

/** This prerequisite is the user's to meet when they pick tables, and not the database's. */
export const NAME_IS_FREE = "The mirror's name is free";

/** Whether a table's name is free in the lake depends on both. */
export type Names = Pick<Plan, "name" | "prefix">;

export interface Report extends Names {
  findings: Finding[];
}

export async function check(source: Source, names: Names, signal: AbortSignal): Promise<Report> {
  type Row = Omit<Finding, "ok"> & { ok: string };
  const options = optionsOf({ prefix: names.prefix, keepDeleted: false });
  const sql = `CHECK MIRROR ${names.name && identifier(names.name)} ${clauseOf(source)} ${options}`;
  const rows = await query<Row>(sql, signal);
  return { ...names, findings: rows.map((row) => ({ ...row, ok: row.ok === "true" })) };
}

/** What the user has chosen so far. It stays while they go back to the checks. */
export interface Choices extends Names {
  /** What is left out, so that a table that has just been mended comes in by itself. */
  spurned: ReadonlySet<string>;
  keepDeleted: boolean;
  later: boolean;
}

export function namesOf({ name, prefix }: Names): Names {
  return { name: name.trim(), prefix: prefix.trim() };
}

export interface Plan {
  name: string;
  /** As the check spelled them, which makes each a pattern for itself alone. Null is all, for ever. */
  tables: string[] | null;
  prefix: string;
  keepDeleted: boolean;
}

function optionsOf({ prefix, keepDeleted }: Pick<Plan, "prefix" | "keepDeleted">): string {
  const options = [];
  if (prefix) options.push(`namespace_prefix = ${literal(prefix)}`);
  if (keepDeleted) options.push("delete_mode = 'soft'");
  return options.length > 0 ? `WITH (${options.join(", ")})` : "";
}

export function createStatement(source: Source, plan: Plan): string {
  const tables = plan.tables ? `TABLES (${plan.tables.map(literal).join(", ")})` : "";
  return `CREATE MIRROR ${identifier(plan.name)} ${clauseOf(source)} ${tables} ${optionsOf(plan)}`;
}
