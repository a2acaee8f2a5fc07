import { useState } from "preact/hooks";
import { useLoad } from "../../api/load";
import { dotted, identifier, literal } from "../../api/quote";
import { query, type Cell } from "../../api/sql";
import type { Table } from "../../api/tables";
import { bytes, count, duration, label, percent } from "../../format";
import { List, type Column } from "../../ui/list";
import { Ago, Detail } from "../../ui/marks";
import { Card, Figures } from "../../ui/page";
import { Empty, IfReadable, Loaded, Note, Ungranted } from "../../ui/states";
import { Maintenance } from "./maintenance";

export function Health({ table }: { table: Table }) {
  const [runs, setRuns] = useState(0);
  const filter = `WHERE table_name = ${literal(dotted(table))}`;
  return (
    <>
      <Card title="Health">
        <IfReadable table="table_health">
          <Examination key={runs} sql={`SELECT * FROM system.table_health ${filter}`} />
        </IfReadable>
      </Card>
      <Card title="Maintenance">
        {table.alter ? (
          <Maintenance table={table} after={() => setRuns(runs + 1)} />
        ) : (
          <Ungranted privilege="ALTER" on={[table.space, table.name].map(identifier).join(".")} />
        )}
      </Card>
      <Card title="Recent maintenance">
        <IfReadable table="maintenance_log">
          <Log
            key={runs}
            sql={`SELECT * FROM system.maintenance_log ${filter} ORDER BY time DESC LIMIT 10`}
          />
        </IfReadable>
      </Card>
    </>
  );
}

type Findings = Record<string, Cell | undefined>;

function Examination({ sql }: { sql: string }) {
  return (
    <Loaded
      load={useLoad(sql, (signal) => query<Findings>(sql, signal))}
      what="Examining its files…"
    >
      {([health = {}, twin]) =>
        twin ? (
          <Empty title="Another table's name reads the same, so their figures cannot be told apart" />
        ) : (
          <>
            <Note tone={health.advice ? "warn" : "good"}>
              {health.advice ?? "Nothing is due."}
              {health.maintenance === "auto" && " Tarn maintains this table by itself."}
            </Note>
            <Figures
              figures={{
                "Data files": count(health.data_files),
                "Small files": count(health.small_files),
                "Delete files": count(health.delete_files),
                "Rows deleted": percent(health.delete_ratio),
                Snapshots: count(health.snapshots),
                "Live size": bytes(health.live_bytes),
                "Stored size": bytes(health.stored_bytes),
                Reclaimable: bytes(health.reclaimable_bytes),
              }}
            />
          </>
        )
      }
    </Loaded>
  );
}

interface Step {
  time: string;
  action: string;
  automatic: string;
  seconds: Cell;
  files_removed: Cell;
  files_added: Cell;
  error: Cell;
}

const STEPS: Column<Step>[] = [
  {
    title: "Step",
    cell: (step) => (
      <>
        {label(step.action)} {step.automatic === "true" && <span class="tag">automatic</span>}
        <Detail text={step.error} tone="bad" />
      </>
    ),
  },
  { title: "Files removed", kind: "number", cell: (step) => count(step.files_removed) },
  { title: "Files added", kind: "number", cell: (step) => count(step.files_added) },
  { title: "Took", kind: "number", cell: (step) => duration(step.seconds) },
  { title: "When", kind: "number", cell: (step) => <Ago time={step.time} /> },
];

function Log({ sql }: { sql: string }) {
  return (
    <Loaded load={useLoad(sql, (signal) => query<Step>(sql, signal))}>
      {(steps) => (
        <List
          label="steps"
          columns={STEPS}
          items={steps}
          textOf={(step) => step.time + step.action}
          empty={<Empty title="No maintenance has changed this table yet" />}
        />
      )}
    </Loaded>
  );
}
