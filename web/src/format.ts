/** Figures for people. Each takes a cell as the server gave it, and shows a dash for NULL. */
type Figure = string | number | null | undefined;

const NONE = "–";
const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

function known(show: (value: number) => string): (value: Figure) => string {
  return (value) => (value === null || value === undefined ? NONE : show(Number(value)));
}

export const count = known((value) => whole.format(value));
export const rate = known((value) => (value < 10_000 ? short : compact).format(value));
export const percent = known(
  (value) => `${value < 0.1 ? Number((value * 100).toFixed(1)) : Math.floor(value * 100)}%`,
);

export const bytes = known((value) => {
  const units = ["B", "KB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  return `${short.format(value / 1024 ** power)} ${units[power] ?? ""}`;
});

export const duration = known((seconds) => {
  if (seconds === 0) return "0 s";
  if (seconds < 0.1) return `${Math.max(1, Math.round(seconds * 1000))} ms`;
  if (seconds < 60) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Number((seconds / 3600).toFixed(1))} h`;
  return `${Math.round(seconds / 86400)} days`;
});

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** From milliseconds, or from SQL's text in UTC, such as `2026-01-31 12:00:00.5+00`. */
export function instant(time: string | number): Date {
  return new Date(typeof time === "number" ? time : time.replace(" ", "T").replace(/\+00$/, "Z"));
}

export function dateTime(time: string | number): string {
  const date = instant(time);
  return Number.isNaN(date.getTime()) ? String(time) : moment.format(date);
}

export function ago(time: string | number): string {
  const seconds = Math.round((Date.now() - instant(time).getTime()) / 1000);
  return seconds < 2 ? "just now" : `${duration(seconds)} ago`;
}

/** A name of the server's, such as `files_added`, as a label. */
export function label(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}
