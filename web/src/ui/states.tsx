import type { ComponentChildren } from "preact";
import type { Load } from "../api/load";
import { identifier } from "../api/quote";
import { useMayRead, useUser } from "../api/user";
import { Icon, type IconName } from "./icon";

export function Loading({ what = "Loading…" }: { what?: string }) {
  return (
    <p class="loading" role="status">
      <span class="spinner" /> {what}
    </p>
  );
}

interface EmptyProps {
  title: string;
  icon?: IconName;
  children?: ComponentChildren;
}

export function Empty({ title, icon, children }: EmptyProps) {
  return (
    <div class="empty">
      {icon && <Icon name={icon} />}
      <p class="empty-title">{title}</p>
      {children}
    </div>
  );
}

export type Tone = "good" | "busy" | "warn" | "bad" | "plain";

export function Note({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return (
    <div class={`note ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      {children}
    </div>
  );
}

interface LoadedProps<T> {
  load: Load<T>;
  what?: string;
  children: (data: T) => ComponentChildren;
}

/** After a failure, what came earlier stays below the error, unless the user may no longer see it. */
export function Loaded<T>({ load, what, children }: LoadedProps<T>) {
  const { error } = load;
  const data = error?.status === 403 ? undefined : load.data;
  return (
    <>
      {error && (
        <Note tone="bad">
          <span>
            {error.message}
            {data !== undefined && " What is shown may be out of date."}
          </span>
          <button aria-disabled={load.busy} onClick={load.reload}>
            Try again
          </button>
        </Note>
      )}
      {data === undefined ? !error && <Loading what={what} /> : children(data)}
    </>
  );
}

/** Says which grant is missing. `on` is SQL. */
export function Ungranted({ privilege, on }: { privilege: string; on: string }) {
  const { name } = useUser();
  return (
    <Empty icon="shield" title="This needs a grant that you do not have">
      <p>An admin can give it with:</p>
      <code>{`GRANT ${privilege} ON ${on} TO ${identifier(name)}`}</code>
    </Empty>
  );
}

export function IfReadable({ table, children }: { table: string; children: ComponentChildren }) {
  return useMayRead(table) ? children : <Ungranted privilege="SELECT" on={`system.${table}`} />;
}
