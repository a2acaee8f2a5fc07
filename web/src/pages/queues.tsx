import { useState } from "preact/hooks";
import { useJobs, type Queue } from "../api/jobs";
import { useLoad } from "../api/load";
import { dotted, literal, qualified, type TableName } from "../api/quote";
import { query, type Cell } from "../api/sql";
import { keyOf, useTables } from "../api/tables";
import { useMayRead } from "../api/user";
import { count } from "../format";
import { Action } from "../ui/action";
import { Dialog } from "../ui/dialog";
import { List, type Column } from "../ui/list";
import { Ago, Detail, State } from "../ui/marks";
import { Page } from "../ui/page";
import { Snippet } from "../ui/snippet";
import { Empty, IfReadable, Loaded } from "../ui/states";
import { Button } from "../ui/task";

const EXAMPLE = `CREATE TABLE inbox (id Int64, level String)
  ENGINE = S3Queue('s3://raw/logs/*.json.gz');
CREATE TABLE logs (id BIGINT, level STRING);
CREATE MATERIALIZED VIEW inbox_mv TO logs AS SELECT * FROM inbox;`;

function nameOf(queue: Queue): TableName {
  return { space: queue.database, name: queue.table };
}

export function Queues() {
  const load = useJobs("queues");
  const alterable = new Set(
    useTables()
      .data?.tables.filter((table) => table.alter)
      .map(keyOf),
  );
  const hasLog = useMayRead("s3queue_log");
  const buttons = (queue: Queue) => (
    <>
      {queue.failed_files !== "0" && alterable.has(keyOf(nameOf(queue))) && (
        <Action
          small
          verb="Retry"
          of={`the failed files of ${dotted(nameOf(queue))}`}
          done="Queued"
          sql={`ALTER TABLE ${qualified(nameOf(queue))} RETRY FAILED`}
          after={load.reload}
        />
      )}
      {hasLog && <Files queue={nameOf(queue)} />}
    </>
  );
  const columns: Column<Queue>[] = [
    {
      title: "Queue",
      cell: (queue) => (
        <>
          {dotted(nameOf(queue))}
          <Detail text={queue.last_error} tone="bad" />
        </>
      ),
    },
    { title: "State", cell: (queue) => <State state={queue.state} /> },
    { title: "Files loaded", kind: "number", cell: (queue) => count(queue.files_loaded) },
    { title: "Rows", kind: "number", cell: (queue) => count(queue.rows_read) },
    { title: "Failed files", kind: "number", cell: (queue) => count(queue.failed_files) },
    { title: "Actions", kind: "buttons", cell: buttons },
  ];
  const empty = (
    <Empty icon="inbox" title="There are no queues yet">
      <p>Make one in the worksheet, like this:</p>
      <Snippet what="the example" text={EXAMPLE} />
    </Empty>
  );
  return (
    <Page title="Queues" about="A queue loads each new file in a bucket or a folder, exactly once.">
      <div class="card">
        <IfReadable table="queues">
          <Loaded load={load}>
            {(queues) => (
              <List
                label="queues"
                columns={columns}
                items={queues}
                textOf={(queue) => dotted(nameOf(queue))}
                empty={empty}
              />
            )}
          </Loaded>
        </IfReadable>
      </div>
    </Page>
  );
}

interface Attempt {
  file_name: string;
  rows_processed: Cell;
  status: string;
  exception: Cell;
  event_time: string;
}

const ATTEMPTS: Column<Attempt>[] = [
  {
    title: "File",
    cell: (attempt) => (
      <>
        {attempt.file_name}
        <Detail text={attempt.exception} tone="bad" />
      </>
    ),
  },
  { title: "Result", cell: (attempt) => <State state={attempt.status} /> },
  { title: "Rows", kind: "number", cell: (attempt) => count(attempt.rows_processed) },
  { title: "When", kind: "number", cell: (attempt) => <Ago time={attempt.event_time} /> },
];

function Files({ queue }: { queue: TableName }) {
  const [open, setOpen] = useState(false);
  const title = `Recent files of ${dotted(queue)}`;
  return (
    <>
      <Button kind="small" label={title} onClick={() => setOpen(true)}>
        Recent files
      </Button>
      {open && (
        <Dialog title={title} wide onClose={() => setOpen(false)}>
          <Attempts queue={queue} />
          <div class="actions">
            <Button onClick={() => setOpen(false)}>Close</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}

function Attempts({ queue }: { queue: TableName }) {
  const sql = `SELECT * FROM system.s3queue_log
    WHERE database = ${literal(queue.space)} AND "table" = ${literal(queue.name)}
    ORDER BY event_time DESC LIMIT 500`;
  return (
    <div class="card">
      <Loaded load={useLoad(sql, (signal) => query<Attempt>(sql, signal))}>
        {(attempts) => (
          <List
            label="files"
            columns={ATTEMPTS}
            items={attempts}
            textOf={(each) => [each.file_name, each.status, each.event_time].join(" ")}
            empty={<Empty title="No file has come yet" />}
          />
        )}
      </Loaded>
    </div>
  );
}
