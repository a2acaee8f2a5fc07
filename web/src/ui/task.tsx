import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { Note } from "./states";

export interface Task {
  busy: boolean;
  error: string | undefined;
  /** Does nothing while earlier work is under way. */
  start: (work: () => Promise<unknown>) => void;
}

/** Work that the user asks for. */
export function useTask(): Task {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const start = (work: () => Promise<unknown>) => {
    if (state.busy) return;
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error: unknown) => setState({ busy: false, error: messageOf(error) }),
    );
  };
  return { busy: state.busy, error: state.error, start };
}

export function TaskError({ task }: { task: Task }) {
  return task.error === undefined ? null : <Note tone="bad">{task.error}</Note>;
}

interface ButtonProps {
  kind?: "primary" | "danger" | "small";
  /** For a button whose own words do not say what it acts on. */
  label?: string;
  busy?: boolean;
  off?: boolean;
  /** Without this it submits its form. */
  onClick?: () => void;
  children: ComponentChildren;
}

/** It is never `disabled`, since that would drop the keyboard's focus. */
export function Button({ kind, label, busy = false, off = false, onClick, children }: ButtonProps) {
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={kind}
      aria-label={label}
      aria-disabled={busy || off}
      onClick={(event) => (busy || off ? event.preventDefault() : onClick?.())}
    >
      {busy && <span class="spinner" />}
      {children}
    </button>
  );
}
