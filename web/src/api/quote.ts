/** Every name and value that goes into a statement goes through one of these. */

export interface TableName {
  space: string;
  name: string;
}

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** A backslash is an ordinary character in Tarn's strings. */
export function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** With the catalog, since a namespace may be called `system` or `temp`. */
export function qualified({ space, name }: TableName): string {
  return `tarn.${identifier(space)}.${identifier(name)}`;
}

export function metadataTable(table: TableName, which: string): string {
  return qualified({ ...table, name: `${table.name}$${which}` });
}

/** As system tables and people write it. It is not for SQL. */
export function dotted({ space, name }: TableName): string {
  return `${space}.${name}`;
}
