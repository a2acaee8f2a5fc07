import { useLoad } from "../../api/load";
import { metadataTable, qualified } from "../../api/quote";
import { execute, records, type Cell, type Rows } from "../../api/sql";
import type { Table } from "../../api/tables";
import { bytes, count } from "../../format";
import { List, type Column } from "../../ui/list";
import { Ago } from "../../ui/marks";
import { Card } from "../../ui/page";
import { Empty, Loaded, Note } from "../../ui/states";

interface Partition {
  /** Absent if the table has never been partitioned. */
  partition?: Cell;
  spec_id?: Cell;
  record_count: string;
  position_delete_record_count: string;
  file_count: string;
  total_data_file_size_in_bytes: string;
  last_updated_at: Cell;
}

const COLUMNS: Column<Partition>[] = [
  {
    title: "Partition",
    cell: (p) => (p.partition ? <code>{p.partition}</code> : "The whole table"),
  },
  { title: "Rows stored", kind: "number", cell: (p) => count(p.record_count) },
  { title: "Deleted", kind: "number", cell: (p) => count(p.position_delete_record_count) },
  { title: "Data files", kind: "number", cell: (p) => count(p.file_count) },
  { title: "Size", kind: "number", cell: (p) => bytes(p.total_data_file_size_in_bytes) },
  { title: "Last change", kind: "number", cell: (p) => <Ago time={p.last_updated_at} /> },
];

/** From DESCRIBE FORMATTED, in which an empty row ends the columns and each later section. */
function termsOf(described: Rows | undefined): string[] {
  const rows = described?.rows ?? [];
  return rows
    .slice(rows.findIndex(([name]) => name === ""))
    .filter(([name]) => name?.startsWith("Part "))
    .map(([, term]) => term ?? "");
}

export function Partitions({ table }: { table: Table }) {
  const statements = [
    `DESCRIBE FORMATTED ${qualified(table)}`,
    `SELECT * FROM ${metadataTable(table, "partitions")} ORDER BY 1 DESC`,
  ];
  return (
    <Loaded load={useLoad(qualified(table), (signal) => execute(statements, signal))}>
      {([described, partitions]) => {
        const terms = termsOf(described).join(", ");
        return (
          <Card title={terms ? `Partitioned by ${terms}` : "Not partitioned"}>
            {partitions?.truncated && (
              <Note tone="warn">Only {count(partitions.rows.length)} partitions are listed.</Note>
            )}
            <List
              label="partitions"
              columns={COLUMNS}
              items={records<Partition>(partitions)}
              textOf={(each) => [each.partition, each.spec_id].join(" ")}
              empty={<Empty title="The table has no data files" />}
            />
          </Card>
        );
      }}
    </Loaded>
  );
}
