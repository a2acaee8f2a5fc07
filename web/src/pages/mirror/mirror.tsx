import { useState } from "preact/hooks";
import { useJobs, type Mirror, type MirrorEvent } from "../../api/jobs";
import { identifier } from "../../api/quote";
import { useMayRead, useUser } from "../../api/user";
import { bytes, count, duration, label } from "../../format";
import { go, link } from "../../route";
import { Action } from "../../ui/action";
import { Checkbox } from "../../ui/form";
import { List, type Column } from "../../ui/list";
import { Ago, Detail, State } from "../../ui/marks";
import { Card, Figures, Page } from "../../ui/page";
import { Empty, IfReadable, Loaded, Note } from "../../ui/states";
import { sourceOf } from "../overview";
import { LiveCharts } from "./charts";
import { MirrorTables } from "./tables";
import { Verify } from "./verify";

export function MirrorPage({ name }: { name: string }) {
  const { admin } = useUser();
  const load = useJobs("mirrors", { of: name });
  const mirror = load.data?.[0];
  return (
    <Page
      title={name}
      parent={{ title: "Overview", href: link() }}
      about={mirror && sourceOf(mirror)}
      actions={admin && mirror && <Controls mirror={mirror} reload={load.reload} />}
    >
      <IfReadable table="mirrors">
        <Loaded load={load}>
          {() => (mirror ? <Body mirror={mirror} /> : <Empty title="There is no such mirror" />)}
        </Loaded>
      </IfReadable>
    </Page>
  );
}

function Body({ mirror }: { mirror: Mirror }) {
  return (
    <>
      {mirror.last_error && <Note tone="bad">{mirror.last_error}</Note>}
      {mirror.warning && <Note tone="warn">{mirror.warning}</Note>}
      <div class="card">
        <Figures
          figures={{
            State: <State state={mirror.state} />,
            Lag: duration(mirror.lag),
            "Changes since it started": count(mirror.changes),
            "Log kept by the source": bytes(mirror.retained_log_bytes),
          }}
        />
      </div>
      <LiveCharts mirror={mirror.name} />
      {useMayRead("mirror_tables") && <Tables mirror={mirror.name} />}
      {useMayRead("mirror_events") && <Events mirror={mirror.name} />}
    </>
  );
}

function Controls({ mirror, reload }: { mirror: Mirror; reload: () => void }) {
  const [force, setForce] = useState(false);
  const name = identifier(mirror.name);
  const [verb, done] = mirror.state === "paused" ? ["Resume", "Resumed"] : ["Pause", "Paused"];
  const warning = (
    <div class="stack">
      <p>Its tables stay in the lake, and stop following the source.</p>
      <Checkbox checked={force} onChange={setForce}>
        Even if the source cannot be reached
        <small>A PostgreSQL that comes back would then keep its log without end.</small>
      </Checkbox>
    </div>
  );
  return (
    <>
      <Action
        verb={verb}
        of={mirror.name}
        done={done}
        sql={`ALTER MIRROR ${name} ${verb.toUpperCase()}`}
        after={reload}
      />
      <Verify mirror={mirror.name} />
      <Action
        verb="Drop"
        of={mirror.name}
        done="Dropped"
        sql={`DROP MIRROR ${name}${force ? " FORCE" : ""}`}
        warning={warning}
        after={() => go()}
      />
    </>
  );
}

function Tables({ mirror }: { mirror: string }) {
  const load = useJobs("mirror_tables", { of: mirror });
  return (
    <Card title="Tables">
      <Loaded load={load}>
        {(tables) => <MirrorTables tables={tables} onChange={load.reload} />}
      </Loaded>
    </Card>
  );
}

const EVENTS: Column<MirrorEvent>[] = [
  { title: "When", cell: (event) => <Ago time={event.time} /> },
  { title: "Table", cell: (event) => event.table_name ?? "–" },
  {
    title: "Event",
    cell: (event) => (
      <>
        {label(event.kind)}
        <Detail text={event.message} />
      </>
    ),
  },
  { title: "Times", kind: "number", cell: (event) => count(event.count) },
];

function Events({ mirror }: { mirror: string }) {
  return (
    <Card title="Events">
      <Loaded load={useJobs("mirror_events", { of: mirror, everyMs: 5000 })}>
        {(events) => (
          <List
            label="events"
            columns={EVENTS}
            items={events.toSorted((a, b) => ((a.time ?? "") < (b.time ?? "") ? 1 : -1))}
            textOf={(event) => [event.time, event.table_name, event.kind, event.message].join(" ")}
            empty={<Empty title="Nothing has happened yet" />}
          />
        )}
      </Loaded>
    </Card>
  );
}
