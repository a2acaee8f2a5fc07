import { ago, dateTime, percent } from "../format";
import type { Tone } from "./states";

const TONES: Record<string, Tone> = {
  streaming: "good",
  running: "good",
  online: "good",
  equal: "good",
  Processed: "good",
  starting: "busy",
  copying: "busy",
  retrying: "warn",
  waiting: "warn",
  stopped: "warn",
  offline: "warn",
  failed: "bad",
  Failed: "bad",
  different: "bad",
  revoked: "bad",
};

export function State({ state }: { state: string }) {
  return <span class={`state ${TONES[state] ?? "plain"}`}>{state.toLowerCase()}</span>;
}

export function Ago({ time }: { time: string | number | null | undefined }) {
  if (time === null || time === undefined) return <>–</>;
  return <time title={dateTime(time)}>{ago(time)}</time>;
}

export function Progress({ of, value }: { of: string; value: number }) {
  return (
    <span class="progress">
      <progress aria-label={of} value={value} /> {percent(value)}
    </span>
  );
}

/** A second line in a cell, if there is anything to say. */
export function Detail({ text, tone }: { text: string | null | undefined; tone?: Tone }) {
  return text ? <div class={`detail ${tone ?? ""}`}>{text}</div> : null;
}
