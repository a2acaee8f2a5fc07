import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { rowsOf, type Rows } from "../api/sql";
import { Dialog } from "./dialog";
import { Note } from "./states";
import { Button, useTask } from "./task";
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
export function Action({ verb, of, sql, done, small, warning, after }: Props) {
  const [asking, setAsking] = useState(false);
  const [error, setError] = useState<string>();
  const task = useTask();
  // The dialog may be closed while the statement runs, and a failure must still show.
  const open = useRef(false);
  open.current = asking;
  const act = async () => {
    setError(undefined);
    try {
      const result = await rowsOf(sql);
      const { notices = [] } = result;
      setAsking(false);
      tell([`${done} ${of}.`, ...notices].join(" "), notices.length > 0 ? "warn" : "good");
      after(result);
    } catch (failure) {
      if (open.current) setError(messageOf(failure));
      else tell(messageOf(failure), "bad");
    }
  };
  const close = () => {
    setAsking(false);
    setError(undefined);
  };
  return (
    <>
      <Button
        kind={small ? "small" : undefined}
        label={`${verb} ${of}`}
        busy={task.busy}
        onClick={() => (warning ? setAsking(true) : task.start(act))}
      >
        {verb}
      </Button>
      {asking && (
        <Dialog title={`${verb} ${of}?`} onClose={close}>
          <div>{warning}</div>
          <pre class="code">{sql}</pre>
          {error !== undefined && <Note tone="bad">{error}</Note>}
          <div class="actions">
            <Button onClick={close}>{task.busy ? "Close" : "Cancel"}</Button>
            <Button kind="danger" busy={task.busy} onClick={() => task.start(act)}>
              {verb}
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
