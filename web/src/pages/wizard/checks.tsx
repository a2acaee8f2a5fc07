import type { Load } from "../../api/load";
import { plural } from "../../format";
import { Icon } from "../../ui/icon";
import { Detail } from "../../ui/marks";
import { Loaded, Note } from "../../ui/states";
import { Button } from "../../ui/task";
import { NAME_IS_FREE, type Report } from "./plan";
import { Step } from "./step";

interface Props {
  report: Load<Report>;
  back: () => void;
  next: () => void;
}

export function Checks({ report, back, next }: Props) {
  const needs =
    report.data?.findings.filter(
      ({ kind, name }) => kind === "prerequisite" && name !== NAME_IS_FREE,
    ) ?? [];
  const unmet = needs.filter(({ ok }) => !ok).length;
  return (
    <Step
      title="Is the database ready?"
      about="A database keeps a log of its changes, and Tarn reads that log. These checks see whether it can. They change nothing."
    >
      <Loaded load={report} what="Looking at the database…">
        {({ findings }) => (
          <>
            <ul class="checks" aria-label="Checks">
              {needs.map(({ name, ok, detail }) => (
                <li key={name}>
                  <span class={ok ? "good" : "bad"} role="img" aria-label={ok ? "Met" : "Not met"}>
                    <Icon name={ok ? "check" : "cross"} />
                  </span>
                  <div>
                    {name}
                    {ok ? <Detail text={detail} /> : <pre class="code">{detail}</pre>}
                  </div>
                </li>
              ))}
            </ul>
            {findings
              .filter(({ kind }) => kind === "notice")
              .map(({ detail }) => (
                <Note tone="plain">{detail}</Note>
              ))}
            <div aria-live="polite">
              {unmet === 0 ? (
                <Note tone="good">The database is ready.</Note>
              ) : (
                <Note tone="warn">
                  {plural(unmet, "check")} did not pass. Do as it says, or send it to whoever runs
                  the database, and then check again.
                </Note>
              )}
            </div>
          </>
        )}
      </Loaded>
      <div class="actions">
        <Button onClick={back}>Back</Button>
        <Button busy={report.busy} onClick={report.reload}>
          Check again
        </Button>
        <Button kind="primary" off={needs.length === 0 || unmet > 0} onClick={next}>
          Choose tables
        </Button>
      </div>
    </Step>
  );
}
