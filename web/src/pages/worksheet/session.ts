import { call, Failure, loginKey, messageOf } from "../../api/client";
import { run, type Reply } from "../../api/sql";
import { Store } from "../../store";
import { tell } from "../../ui/toast";

interface Sheet {
  running: boolean;
  transaction: Reply["transaction"];
  reply?: Reply;
  /** Why the last run had no reply. */
  failure?: string;
}

const FRESH: Sheet = { running: false, transaction: "none" };
const ENDED = 410;

/** This tab's connection in the server. It lasts while the user looks at other pages. */
export const sheet = new Store(FRESH);
let id: string | undefined;
let abort: AbortController | undefined;

export async function start(sql: string): Promise<void> {
  if (sql.trim() === "") return;
  if (sheet.value.running) {
    tell("That was not run, because an earlier statement is still running.", "warn");
    return;
  }
  const { transaction } = sheet.value;
  const own = (abort = new AbortController());
  const settle = (state: Sheet) => abort === own && sheet.set(state);
  sheet.set({ running: true, transaction });
  try {
    id ??= (await call<{ worksheet: string }>("open")).worksheet;
    const reply = await run(sql, { worksheet: id, signal: own.signal });
    settle({ running: false, transaction: reply.transaction, reply });
  } catch (error) {
    const ended = error instanceof Failure && error.status === ENDED;
    if (ended) id = undefined;
    settle({
      running: false,
      transaction: ended ? "none" : transaction,
      failure: messageOf(error),
    });
  }
}

export function cancel(): void {
  abort?.abort();
}

function forget(): void {
  id = abort = undefined;
  sheet.set(FRESH);
}

loginKey.subscribe(forget);

addEventListener("beforeunload", (event) => {
  if (sheet.value.running || sheet.value.transaction === "open") event.preventDefault();
});

addEventListener("pagehide", () => {
  cancel();
  if (id) call("close", { worksheet: id }, { keepalive: true }).catch(() => undefined);
  forget();
});
