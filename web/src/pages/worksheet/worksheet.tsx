import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useLoad } from "../../api/load";
import { useTables } from "../../api/tables";
import { useUser } from "../../api/user";
import { useStore } from "../../store";
import { Icon } from "../../ui/icon";
import { Page } from "../../ui/page";
import { Empty, Loaded, Loading, Note } from "../../ui/states";
import { Button } from "../../ui/task";
import type * as code from "./editor";
import { takeHandover } from "./handover";
import { Results } from "./results";
import { cancel, sheet, start } from "./session";

/** A browser remembers a failed import, and a newer server has the file under another name. */
function loadEditor() {
  return import("./editor").catch(() => {
    throw new Error("The editor could not be loaded. Reload this page.");
  });
}

export function WorksheetPage() {
  const { running, reply, failure } = useStore(sheet);
  return (
    <Page title="Worksheet">
      <Loaded load={useLoad("", loadEditor)}>{({ Editor }) => <Input Editor={Editor} />}</Loaded>
      <Transaction />
      {running && <Loading what="Running…" />}
      {failure && <Note tone="bad">{failure}</Note>}
      {reply && <Results reply={reply} />}
      {!running && !failure && !reply && (
        <Empty icon="code" title="Results show here">
          <p>
            Try <code>SHOW ALL TABLES</code>. Settings and transactions last from one run to the
            next.
          </p>
        </Empty>
      )}
    </Page>
  );
}

function Input({ Editor }: Pick<typeof code, "Editor">) {
  const host = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<code.Editor>();
  const { running } = useStore(sheet);
  const draft = `tarn.draft.${useUser().name}`;
  const tables = useTables().data?.tables;

  useLayoutEffect(() => {
    if (!host.current) return undefined;
    const made = new Editor(host.current, {
      text: sessionStorage.getItem(draft) ?? "",
      onChange: (text) => sessionStorage.setItem(draft, text),
      onRun: (sql) => void start(sql),
    });
    const handed = takeHandover();
    if (handed) made.add(handed);
    setEditor(made);
    return () => made.destroy();
  }, [Editor, draft]);
  useEffect(() => editor?.offer(tables ?? []), [editor, tables]);

  return (
    <div class="card">
      <div class="editor" ref={host} />
      <div class="toolbar below">
        <Button kind="primary" off={running} onClick={() => editor?.run()}>
          <Icon name="play" /> Run
        </Button>
        <Button off={running} onClick={() => editor?.runAll()}>
          Run all
        </Button>
        <Button off={!running} onClick={cancel}>
          Cancel
        </Button>
        <small>
          <kbd>Ctrl</kbd> <kbd>Enter</kbd> runs the selection, or the statement at the cursor.{" "}
          <kbd>Tab</kbd> leaves the editor.
        </small>
      </div>
    </div>
  );
}

function Transaction() {
  const { transaction, running } = useStore(sheet);
  if (transaction === "none") return null;
  return (
    <Note tone="warn">
      <span>
        {transaction === "open"
          ? "A transaction is open. Others see none of its changes until you commit."
          : "The transaction has failed, and can only be rolled back."}
      </span>
      <Button off={running || transaction === "failed"} onClick={() => void start("COMMIT")}>
        Commit
      </Button>
      <Button off={running} onClick={() => void start("ROLLBACK")}>
        Roll back
      </Button>
    </Note>
  );
}
