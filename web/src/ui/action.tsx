import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { rowsOf, type Rows } from "../api/sql";
import { Dialog } from "./dialog";
import { Button, TaskError, useTask } from "./task";
import { tell } from "./toast";

interface Props {
  verb: string;
  /** What it acts on. */
  of: string;
  sql: string;
  /** Such as "Paused". */
  done: string;
  small?: boolean;
  /** If given, the user must read this and confirm. */
  warning?: ComponentChildren;
  after: (result: Rows) => void;
}

/** A button that runs one statement. */
export function Action(props: Props) {
  const { verb, of, sql, done, small, warning, after } = props;
  const [asking, setAsking] = useState(false);
  const task = useTask();
  const act = async () => {
    const result = await rowsOf(sql);
    setAsking(false);
    tell(`${done} ${of}.`);
    after(result);
  };
  const press = () => {
    if (warning) setAsking(true);
    else task.start(() => act().catch((error: unknown) => tell(messageOf(error), "bad")));
  };
  return (
    <>
      <Button
        kind={small ? "small" : undefined}
        label={`${verb} ${of}`}
        busy={task.busy}
        onClick={press}
      >
        {verb}
      </Button>
      {asking && <Confirmation {...props} act={act} onClose={() => setAsking(false)} />}
    </>
  );
}

function Confirmation(props: Props & { act: () => Promise<void>; onClose: () => void }) {
  const task = useTask();
  return (
    <Dialog title={`${props.verb} ${props.of}?`} onClose={props.onClose}>
      <div>{props.warning}</div>
      <pre class="code">{props.sql}</pre>
      <TaskError task={task} />
      <div class="actions">
        <Button onClick={props.onClose}>{task.busy ? "Close" : "Cancel"}</Button>
        <Button kind="danger" busy={task.busy} onClick={() => task.start(props.act)}>
          {props.verb}
        </Button>
      </div>
    </Dialog>
  );
}
