import { useState } from "preact/hooks";
import type { Reply, Result } from "../../api/sql";
import { duration, plural } from "../../format";
import { Grid } from "../../ui/grid";
import { Note } from "../../ui/states";

function summaryOf(result: Result): string {
  if (!("rows" in result)) {
    return result.changed === undefined ? "Done" : `${plural(result.changed, "row")} changed`;
  }
  if (result.plan) return "Done";
  const rows = plural(result.rows.length, "row");
  return result.truncated ? `Only the first ${rows} of a larger result` : rows;
}

export function Results({ reply }: { reply: Reply }) {
  const { results, notices, error } = reply;
  const [at, setAt] = useState(results.length - 1);
  const result = results[at];
  const before = results.length > 0 && `\n\n${plural(results.length, "statement")} ran before it.`;
  return (
    <>
      {error && (
        <Note tone={error.kind === "cancelled" ? "warn" : "bad"}>
          <pre>
            {error.message}
            {before}
          </pre>
        </Note>
      )}
      {notices.length > 0 && <Note tone="plain">{notices.join("\n")}</Note>}
      {result && (
        <section class="card" aria-label="Result">
          <div class="card-head">
            <h2>
              <span role="status">{summaryOf(result)}</span>
            </h2>
            {results.length > 1 && (
              <select
                aria-label="Statement"
                value={at}
                onChange={(event) => setAt(Number(event.currentTarget.value))}
              >
                {results.map((each, i) => (
                  <option value={i}>
                    Statement {i + 1}: {summaryOf(each).toLowerCase()}
                  </option>
                ))}
              </select>
            )}
            <span class="muted">{duration(reply.seconds)}</span>
          </div>
          {"rows" in result && <Grid key={at} label="Rows" result={result} />}
        </section>
      )}
    </>
  );
}
