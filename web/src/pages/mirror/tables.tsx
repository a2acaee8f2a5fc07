import type { MirrorTable } from "../../api/jobs";
import { identifier, literal, type TableName } from "../../api/quote";
import { useUser } from "../../api/user";
import { count } from "../../format";
import { link } from "../../route";
import { Action } from "../../ui/action";
import { List, type Column } from "../../ui/list";
import { Detail, Progress, State } from "../../ui/marks";
import { Empty } from "../../ui/states";

export function lakeName(table: MirrorTable): TableName {
  return { space: table.lake_namespace, name: table.lake_table };
}

const COLUMNS: Column<MirrorTable>[] = [
  {
    title: "Table",
    cell: (table) => (
      <>
        {table.state === "copying" ? (
          table.table_name
        ) : (
          <a href={link("tables", table.lake_namespace, table.lake_table)}>{table.table_name}</a>
        )}
        <Detail text={table.error} tone="bad" />
      </>
    ),
  },
  {
    title: "State",
    cell: (table) =>
      table.state === "copying" ? (
        <Progress of={`Copying ${table.table_name}`} value={Number(table.progress)} />
      ) : (
        <State state={table.state} />
      ),
  },
  { title: "Rows", kind: "number", cell: (table) => count(table.rows) },
];

interface Props {
  tables: MirrorTable[];
  /** If given, an admin gets buttons for each table. */
  onChange?: () => void;
}

export function MirrorTables({ tables, onChange }: Props) {
  const { admin } = useUser();
  const columns = [...COLUMNS];
  if (admin && onChange) {
    const cell = (table: MirrorTable) => <Controls table={table} after={onChange} />;
    columns.push({ title: "Actions", kind: "buttons", cell });
  }
  return (
    <List
      label="mirrored tables"
      columns={columns}
      items={tables}
      textOf={(table) => table.table_name}
      empty={<Empty title="The mirror has not reported any table yet" />}
    />
  );
}

function Controls({ table, after }: { table: MirrorTable; after: () => void }) {
  if (table.state === "dropped") return null;
  const common = { of: table.table_name, small: true, after };
  const sql = (verb: string) =>
    `ALTER MIRROR ${identifier(table.mirror)} ${verb.toUpperCase()} TABLE ${literal(table.table_name)}`;
  const [verb, done] = table.state === "paused" ? ["Resume", "Resumed"] : ["Pause", "Paused"];
  return (
    <>
      <Action {...common} verb={verb} done={done} sql={sql(verb)} />
      <Action
        {...common}
        verb="Resync"
        done="Asked for a fresh copy of"
        sql={sql("Resync")}
        warning="Tarn reads the whole table from the source again. Queries see the old rows until the copy is done."
      />
    </>
  );
}
