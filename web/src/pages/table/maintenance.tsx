import { useState } from "preact/hooks";
import { useLoad } from "../../api/load";
import { literal, qualified } from "../../api/quote";
import { rowsOf, type Rows } from "../../api/sql";
import type { Table } from "../../api/tables";
import { bytes, count, label } from "../../format";
import { Dialog } from "../../ui/dialog";
import { List, type Column } from "../../ui/list";
import { Figures } from "../../ui/page";
import { Loaded, Note } from "../../ui/states";
import { Button, TaskError, useTask } from "../../ui/task";

interface Procedure {
  name: string;
  title: string;
  about: string;
}

const PROCEDURES: Procedure[] = [
  {
    name: "maintain",
    title: "Do whatever is due",
    about: "Runs the steps below that the table needs, in the right order.",
  },
  {
    name: "rewrite_data_files",
    title: "Compact data files",
    about: "Merges small files and folds deletes in, so that queries open fewer.",
  },
  {
    name: "rewrite_position_delete_files",
    title: "Compact delete files",
    about: "Merges the files that mark deleted rows.",
  },
  {
    name: "rewrite_manifests",
    title: "Compact manifests",
    about: "Merges the lists of files, so that queries start sooner.",
  },
  {
    name: "expire_snapshots",
    title: "Expire snapshots",
    about: "Forgets versions past the table's retention, and deletes their files for good.",
  },
  {
    name: "remove_orphan_files",
    title: "Remove orphan files",
    about: "Deletes files of over three days that no snapshot names, for good.",
  },
];

export function Maintenance({ table, after }: { table: Table; after: () => void }) {
  const [chosen, setChosen] = useState<Procedure>();
  return (
    <>
      <ul class="procedures">
        {PROCEDURES.map((procedure) => (
          <li>
            <span>
              {procedure.title} <small>{procedure.about}</small>
            </span>
            <Button
              kind="small"
              label={`Preview: ${procedure.title}`}
              onClick={() => setChosen(procedure)}
            >
              Preview
            </Button>
          </li>
        ))}
      </ul>
      {chosen && (
        <Preview
          table={table}
          procedure={chosen}
          after={after}
          close={() => setChosen(undefined)}
        />
      )}
    </>
  );
}

interface PreviewProps {
  table: Table;
  procedure: Procedure;
  after: () => void;
  close: () => void;
}

function Preview({ table, procedure, after, close }: PreviewProps) {
  const start = `CALL system.${procedure.name}(table => ${literal(qualified(table))}`;
  const preview = useLoad(start, (signal) => rowsOf(`${start}, dry_run => true)`, signal));
  const [done, setDone] = useState<Rows>();
  const task = useTask();
  const run = async () => {
    setDone(await rowsOf(`${start})`));
    after();
  };
  const worthwhile = preview.data !== undefined && !isNothing(preview.data);
  return (
    <Dialog title={procedure.title} wide onClose={close}>
      <p>{procedure.about}</p>
      <pre class="code">{start})</pre>
      <div class="stack" aria-live="polite">
        {done ? (
          <Outcome heading="Done." result={done} />
        ) : (
          <Loaded load={preview} what="Working out what it would do…">
            {(result) =>
              worthwhile ? (
                <Outcome
                  heading="This is what it would do. Nothing has changed yet."
                  result={result}
                />
              ) : (
                <Note tone="good">There is nothing for it to do.</Note>
              )
            }
          </Loaded>
        )}
        {(done ?? preview.data)?.notices?.map((notice) => (
          <Note tone="warn">{notice}</Note>
        ))}
      </div>
      <TaskError task={task} />
      <div class="actions">
        <Button onClick={close}>Close</Button>
        <Button
          kind="primary"
          busy={task.busy}
          off={!worthwhile || done !== undefined}
          onClick={() => task.start(run)}
        >
          Run it
        </Button>
      </div>
    </Dialog>
  );
}

/** A procedure gives a row for each thing done, or one row of counts. */
function isNothing({ rows }: Rows): boolean {
  return rows.every((row) => row.every((cell) => cell === "0"));
}

function Outcome({ heading, result }: { heading: string; result: Rows }) {
  const columns = result.columns.map(({ name, numeric }, i): Column<Rows["rows"][number]> => {
    const figure = name.includes("bytes") ? bytes : count;
    const text = name === "action" ? label : String;
    return {
      title: label(name.replace(/_count$/, "")),
      kind: numeric ? "number" : undefined,
      cell: (row) => (numeric ? figure(row[i]) : text(row[i] ?? "")),
    };
  });
  const [counts] = result.columns.every(({ numeric }) => numeric) ? result.rows : [];
  return (
    <>
      <strong>{heading}</strong>
      <div class="card">
        {counts ? (
          <Figures figures={Object.fromEntries(columns.map((c) => [c.title, c.cell(counts)]))} />
        ) : (
          <List
            label="changes"
            columns={columns}
            items={result.rows}
            textOf={String}
            empty={null}
          />
        )}
      </div>
    </>
  );
}
