import { useJobs } from "../../api/jobs";
import { count, plural } from "../../format";
import { link } from "../../route";
import { Icon } from "../../ui/icon";
import { Progress } from "../../ui/marks";
import { Loaded, Loading, Note } from "../../ui/states";
import { Button } from "../../ui/task";
import { lakeName, MirrorTables } from "../mirror/tables";
import { openInWorksheet, sampleOf } from "../worksheet/handover";
import { Step } from "./step";

export function Copy({ mirror }: { mirror: string }) {
  const watch = { of: mirror, everyMs: 1000 };
  const status = useJobs("mirrors", watch).data?.[0];
  const load = useJobs("mirror_tables", watch);
  const tables = load.data ?? [];
  const live = tables.filter(({ state }) => state === "streaming");
  const done = tables.length > 0 && !tables.some(({ state }) => state === "copying");
  const rows = tables.reduce((sum, table) => sum + Number(table.rows), 0);
  const progress = tables.reduce((sum, table) => sum + Number(table.progress), 0) / tables.length;
  const [largest] = live.toSorted((a, b) => Number(b.rows) - Number(a.rows));
  return (
    <Step
      title="The first copy"
      about="You can leave this page. The copy goes on, and changes made meanwhile are not lost."
    >
      {status?.last_error && <Note tone="bad">{status.last_error}</Note>}
      <div aria-live="polite">
        {done && (
          <Note tone={live.length === tables.length ? "good" : "warn"}>
            {live.length === tables.length
              ? "Everything is copied. From now on, a change in the database shows here within seconds."
              : `${count(live.length)} of ${plural(tables.length, "table")} could be copied.`}
          </Note>
        )}
      </div>
      <Loaded load={load}>
        {() =>
          tables.length === 0 ? (
            <Loading what="Connecting to the database…" />
          ) : (
            <>
              {!done && (
                <div class="overall">
                  <Progress of="The whole copy" value={progress} />
                  <span class="muted">{plural(rows, "row")} so far</span>
                </div>
              )}
              <div class="card">
                <MirrorTables tables={tables} />
              </div>
            </>
          )
        }
      </Loaded>
      <div class="actions">
        <a class="button" href={link("mirrors", mirror)}>
          Go to the mirror
        </a>
        <Button
          kind="primary"
          off={!largest}
          onClick={() => largest && openInWorksheet(sampleOf(lakeName(largest)))}
        >
          <Icon name="play" /> Run a query
        </Button>
      </div>
    </Step>
  );
}
