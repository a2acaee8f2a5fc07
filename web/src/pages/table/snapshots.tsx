import { useLoad } from "../../api/load";
import { literal, metadataTable, qualified } from "../../api/quote";
import { query, type Cell } from "../../api/sql";
import type { Table } from "../../api/tables";
import { count, dateTime, instant, plural } from "../../format";
import { List, type Column } from "../../ui/list";
import { Detail } from "../../ui/marks";
import { Card } from "../../ui/page";
import { Empty, Loaded } from "../../ui/states";
import { Button } from "../../ui/task";
import { openInWorksheet } from "../worksheet/handover";

interface Snapshot {
  committed_at: string;
  snapshot_id: string;
  operation: Cell;
  added: Cell;
  removed: Cell;
  files: Cell;
  refs: Cell;
}

const MOST = 2000;
const MOST_DRAWN = 200;
const OPERATIONS = ["append", "overwrite", "delete", "replace"];

function statementFor(table: Table): string {
  const total = (key: string) => `coalesce(try_cast(summary[${literal(key)}] AS BIGINT), 0)`;
  return `SELECT committed_at, snapshot_id, operation, refs, ${total("added-records")} AS added,
    ${total("deleted-records")} + ${total("added-position-deletes")} AS removed,
    summary['total-data-files'] AS files
  FROM ${metadataTable(table, "snapshots")} LEFT JOIN (
    SELECT snapshot_id, string_agg(name, ', ' ORDER BY name) AS refs
    FROM ${metadataTable(table, "refs")} GROUP BY snapshot_id) USING (snapshot_id)
  ORDER BY committed_at DESC LIMIT ${MOST}`;
}

function columnsFor(table: Table): Column<Snapshot>[] {
  const travel = ({ snapshot_id }: Snapshot) =>
    openInWorksheet(`SELECT * FROM ${qualified(table)} VERSION AS OF ${snapshot_id} LIMIT 100`);
  return [
    {
      title: "Committed",
      cell: (snapshot) => (
        <>
          {dateTime(snapshot.committed_at)}{" "}
          {snapshot.refs && <span class="tag">{snapshot.refs}</span>}
          <Detail text={snapshot.snapshot_id} />
        </>
      ),
    },
    { title: "Operation", cell: ({ operation }) => <Operation name={operation} /> },
    { title: "Rows written", kind: "number", cell: (snapshot) => count(snapshot.added) },
    { title: "Rows removed", kind: "number", cell: (snapshot) => count(snapshot.removed) },
    { title: "Data files", kind: "number", cell: (snapshot) => count(snapshot.files) },
    {
      title: "Actions",
      kind: "buttons",
      cell: (snapshot) => (
        <Button
          kind="small"
          label={`Query ${snapshot.snapshot_id}`}
          onClick={() => travel(snapshot)}
        >
          Query
        </Button>
      ),
    },
  ];
}

export function Snapshots({ table }: { table: Table }) {
  const sql = statementFor(table);
  const load = useLoad(sql, (signal) => query<Snapshot>(sql, signal));
  const refresh = (
    <Button kind="small" busy={load.busy} onClick={load.reload}>
      Refresh
    </Button>
  );
  return (
    <Loaded load={load}>
      {(all) => (
        <Card
          title={`${all.length === MOST ? "The newest " : ""}${plural(all.length, "snapshot")}`}
          aside={refresh}
        >
          <Timeline snapshots={all.slice(0, MOST_DRAWN).reverse()} />
          <List
            label="snapshots"
            columns={columnsFor(table)}
            items={all}
            textOf={(each) => [each.snapshot_id, each.operation, each.refs].join(" ")}
            empty={<Empty title="Nothing has been written to the table yet" />}
          />
        </Card>
      )}
    </Loaded>
  );
}

function shadeOf(operation: Cell): string {
  return OPERATIONS.find((known) => known === operation) ?? "";
}

function Operation({ name }: { name: Cell }) {
  return <span class={`operation ${shadeOf(name)}`}>{name ?? "unknown"}</span>;
}

/** A mark for each snapshot, at its time. Its height is the logarithm of the rows that it touched. */
function Timeline({ snapshots }: { snapshots: Snapshot[] }) {
  const [first, last] = [snapshots[0], snapshots.at(-1)];
  if (!first || !last) return null;
  const timeOf = (snapshot: Snapshot) => instant(snapshot.committed_at).getTime();
  const sizeOf = ({ added, removed }: Snapshot) => Math.log(2 + Number(added) + Number(removed));
  const span = timeOf(last) - timeOf(first);
  const largest = Math.max(...snapshots.map(sizeOf));
  return (
    <figure class="timeline">
      <div role="img" aria-label={`A timeline of the last ${plural(snapshots.length, "snapshot")}`}>
        {snapshots.map((snapshot) => (
          <span
            class={shadeOf(snapshot.operation)}
            title={`${dateTime(snapshot.committed_at)}: ${plural(Number(snapshot.added), "row")} written`}
            style={{
              left: `${span > 0 ? (100 * (timeOf(snapshot) - timeOf(first))) / span : 100}%`,
              height: `${(100 * sizeOf(snapshot)) / largest}%`,
            }}
          />
        ))}
      </div>
      <figcaption>
        <span>{dateTime(first.committed_at)}</span>
        <span class="legend">
          {OPERATIONS.map((name) => (
            <Operation name={name} />
          ))}
        </span>
        <span>{dateTime(last.committed_at)}</span>
      </figcaption>
    </figure>
  );
}
