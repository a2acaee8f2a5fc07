import { useLoad } from "../../api/load";
import { qualified } from "../../api/quote";
import { execute, records, type Cell } from "../../api/sql";
import type { Table } from "../../api/tables";
import { List, type Column } from "../../ui/list";
import { Detail } from "../../ui/marks";
import { Card } from "../../ui/page";
import { Snippet } from "../../ui/snippet";
import { Loaded } from "../../ui/states";

interface Described {
  column_name: string;
  column_type: string;
  null: Cell;
  default: Cell;
  extra: Cell;
}

const COLUMNS: Column<Described>[] = [
  {
    title: "Column",
    cell: (column) => (
      <>
        {column.column_name}
        <Detail text={column.extra} />
      </>
    ),
  },
  { title: "Type", cell: (column) => <code>{column.column_type}</code> },
  { title: "May be NULL", cell: (column) => (column.null === "NO" ? "No" : "Yes") },
  { title: "Default", cell: (column) => column.default ?? "–" },
];

export function Schema({ table }: { table: Table }) {
  const name = qualified(table);
  const kind = table.kind === "view" ? "VIEW" : "TABLE";
  const load = useLoad(name, (signal) =>
    execute([`DESCRIBE ${name}`, `SHOW CREATE ${kind} ${name}`], signal),
  );
  return (
    <Loaded load={load}>
      {([columns, definition]) => (
        <>
          <Card title="Columns">
            <List
              label="columns"
              columns={COLUMNS}
              items={records<Described>(columns)}
              textOf={(column) => column.column_name}
              empty={null}
            />
          </Card>
          <Card title="Definition">
            <div class="inset">
              <Snippet what="the definition" text={definition?.rows[0]?.[0] ?? ""} />
            </div>
          </Card>
        </>
      )}
    </Loaded>
  );
}
