import { useState } from "preact/hooks";
import { useLoad } from "../../api/load";
import { identifier } from "../../api/quote";
import { query, type Cell } from "../../api/sql";
import { count, plural } from "../../format";
import { Dialog } from "../../ui/dialog";
import { List, type Column } from "../../ui/list";
import { Detail, State } from "../../ui/marks";
import { Loaded, Note } from "../../ui/states";
import { Button } from "../../ui/task";

interface Verdict {
  table_name: string;
  source_rows: Cell;
  lake_rows: Cell;
  ok: string;
  sample: Cell;
  note: Cell;
}

const COLUMNS: Column<Verdict>[] = [
  {
    title: "Table",
    cell: (verdict) => (
      <>
        {verdict.table_name}
        <Detail text={verdict.note} />
        <Detail text={verdict.sample} tone="bad" />
      </>
    ),
  },
  { title: "Result", cell: ({ ok }) => <State state={ok === "true" ? "equal" : "different"} /> },
  { title: "Source rows", kind: "number", cell: (verdict) => count(verdict.source_rows) },
  { title: "Lake rows", kind: "number", cell: (verdict) => count(verdict.lake_rows) },
];

export function Verify({ mirror }: { mirror: string }) {
  const [stage, setStage] = useState<"closed" | "asking" | "started">("closed");
  const close = () => setStage("closed");
  return (
    <>
      <Button onClick={() => setStage("asking")}>Verify</Button>
      {stage !== "closed" && (
        <Dialog title={`Verify ${mirror}`} wide onClose={close}>
          <p>
            This compares every value in the lake with the source. It reads all of the source's
            tables, and changes nothing.
          </p>
          {stage === "started" && <Verdicts mirror={mirror} />}
          <div class="actions">
            <Button onClick={close}>Close</Button>
            <Button kind="primary" off={stage === "started"} onClick={() => setStage("started")}>
              Compare
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}

function Verdicts({ mirror }: { mirror: string }) {
  const sql = `VERIFY MIRROR ${identifier(mirror)}`;
  return (
    <Loaded load={useLoad(sql, (signal) => query<Verdict>(sql, signal))} what="Comparing…">
      {(verdicts) => {
        if (verdicts.length === 0) return <Note tone="plain">It has no table to compare.</Note>;
        const bad = verdicts.filter(({ ok }) => ok !== "true");
        return (
          <>
            {bad.length === 0 ? (
              <Note tone="good">Every table equals its source.</Note>
            ) : (
              <Note tone="bad">
                {plural(bad.length, "table")} did not pass. Resync mends a table.
              </Note>
            )}
            <div class="card">
              <List
                label="results"
                columns={COLUMNS}
                items={[...bad, ...verdicts.filter(({ ok }) => ok === "true")]}
                textOf={(verdict) => verdict.table_name}
                empty={null}
              />
            </div>
          </>
        );
      }}
    </Loaded>
  );
}
