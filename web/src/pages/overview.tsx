import { useJobs, type Mirror } from "../api/jobs";
import { SLOW_MS, useTables } from "../api/tables";
import { useMayRead, useUser } from "../api/user";
import { bytes, count, duration, plural } from "../format";
import { link } from "../route";
import { Icon, type IconName } from "../ui/icon";
import { List, type Column } from "../ui/list";
import { Detail, State } from "../ui/marks";
import { Card, Page } from "../ui/page";
import { Empty, Loaded } from "../ui/states";
import { LiveCharts } from "./mirror/charts";

const COLUMNS: Column<Mirror>[] = [
  {
    title: "Mirror",
    cell: (mirror) => (
      <>
        <a href={link("mirrors", mirror.name)}>{mirror.name}</a>
        <Detail text={sourceOf(mirror)} />
        <Detail text={mirror.warning} tone="warn" />
        <Detail text={mirror.last_error} tone="bad" />
      </>
    ),
  },
  { title: "State", cell: (mirror) => <State state={mirror.state} /> },
  { title: "Lag", kind: "number", cell: (mirror) => duration(mirror.lag) },
  { title: "Changes", kind: "number", cell: (mirror) => count(mirror.changes) },
  { title: "Log kept", kind: "number", cell: (mirror) => bytes(mirror.retained_log_bytes) },
];

export function sourceOf({ source, agent }: Mirror): string {
  return agent ? `${source}, through the agent ${agent}` : source;
}

export function Overview() {
  const { admin } = useUser();
  const mirrors = useJobs("mirrors");
  const add = admin && Boolean(mirrors.data?.length) && <NewMirror words="New mirror" />;
  return (
    <Page title="Overview" actions={add}>
      <Tiles />
      {useMayRead("mirrors") ? (
        <Loaded load={mirrors}>
          {(all) => (all.length > 0 ? <Mirrors all={all} /> : <Start />)}
        </Loaded>
      ) : (
        <div class="card">
          <Empty icon="code" title="Query the lake">
            <p>You see the tables that you have been granted, and can query them in SQL.</p>
            <a class="button primary" href={link("sql")}>
              Open the worksheet
            </a>
          </Empty>
        </div>
      )}
    </Page>
  );
}

function NewMirror({ words }: { words: string }) {
  return (
    <a class="button primary" href={link("new")}>
      <Icon name="plus" /> {words}
    </a>
  );
}

function Mirrors({ all }: { all: Mirror[] }) {
  return (
    <>
      <LiveCharts />
      <Card title="Mirrors">
        <List label="mirrors" columns={COLUMNS} items={all} textOf={(m) => m.name} empty={null} />
      </Card>
    </>
  );
}

function Start() {
  return (
    <div class="card">
      <Empty icon="database" title="No database is mirrored yet">
        <p>
          A mirror copies tables from PostgreSQL or MySQL, and then keeps the copy a few seconds
          behind. You query the copy, and the database goes on with its own work.
        </p>
        {useUser().admin ? <NewMirror words="Mirror a database" /> : <p>An admin can add one.</p>}
      </Empty>
    </div>
  );
}

function Tiles() {
  const slowly = { everyMs: SLOW_MS };
  const tables = useTables().data?.tables;
  const queues = useJobs("queues", slowly).data;
  const dynamic = useJobs("dynamic_tables", slowly).data;
  const agents = useJobs("agents", slowly).data;
  const spaces = new Set(tables?.map((table) => table.space)).size;
  return (
    <div class="tiles">
      <Tile page="tables" icon="table" title="Tables" items={tables}>
        {`in ${plural(spaces, "namespace")}`}
      </Tile>
      {useMayRead("queues") && (
        <Tile page="queues" icon="inbox" title="Queues" items={queues}>
          {tally(queues, (q) => (q.failed_files === "0" ? q.state : "with failed files"))}
        </Tile>
      )}
      {useMayRead("dynamic_tables") && (
        <Tile page="dynamic" icon="refresh" title="Dynamic tables" items={dynamic}>
          {tally(dynamic, (table) => table.state)}
        </Tile>
      )}
      {useMayRead("agents") && (
        <Tile page="agents" icon="shield" title="Agents" items={agents}>
          {tally(agents, (agent) => agent.state)}
        </Tile>
      )}
    </div>
  );
}

/** Such as "2 running, 1 failed". */
function tally<T>(items: T[] | undefined, stateOf: (item: T) => string): string {
  const counts = new Map<string, number>();
  for (const state of items?.map(stateOf) ?? []) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts].map(([state, number]) => `${count(number)} ${state}`).join(", ");
}

interface TileProps {
  page: string;
  icon: IconName;
  title: string;
  items: unknown[] | undefined;
  children: string;
}

function Tile({ page, icon, title, items, children }: TileProps) {
  return (
    <a class="card tile" href={link(page)}>
      <span>
        <Icon name={icon} /> {title}
      </span>
      <strong>{count(items?.length)}</strong>
      <small>{items && (items.length > 0 ? children : "none yet")}</small>
    </a>
  );
}
