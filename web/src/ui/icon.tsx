const PATHS = {
  pulse: "M2 10h3.5L8 4l4 12 2.5-6H18",
  table: "M3 4h14v12H3zM3 8h14M8 8v8",
  code: "m4 6 4 4-4 4M10 15h6",
  inbox: "M3 11 5 4h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  refresh: "M16 9a6 6 0 0 0-11-2.5M4 11a6 6 0 0 0 11 2.5M4.5 3v4h4M15.5 17v-4h-4",
  shield: "M10 2.5 16 5v5c0 3.5-2.5 6-6 7.5C6.5 16 4 13.5 4 10V5z",
  database: "M4 5c0-3 12-3 12 0s-12 3-12 0v10c0 3 12 3 12 0V5M4 10c0 3 12 3 12 0",
  sun: "M7 10a3 3 0 1 0 6 0 3 3 0 0 0-6 0M10 2v2m0 12v2M2 10h2m12 0h2M4.5 4.5l1 1m9 9 1 1m0-11-1 1m-9 9-1 1",
  moon: "M16.5 12A7 7 0 0 1 8 3.5a7 7 0 1 0 8.5 8.5",
  exit: "M8 3H4v14h4M8 10h9m-3-3 3 3-3 3",
  plus: "M10 4v12M4 10h12",
  check: "m4.5 10.5 3.5 3.5 7.5-8",
  cross: "m5.5 5.5 9 9m0-9-9 9",
  play: "M6 4v12l10-6z",
};

export type IconName = keyof typeof PATHS;

/** Decoration: its meaning must also be there in words. */
export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
