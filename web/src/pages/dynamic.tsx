import { useJobs, type DynamicTable } from "../api/jobs";
import { dotted, qualified } from "../api/quote";
import { useTables, type Table } from "../api/tables";
import { duration } from "../format";
import { link } from "../route";
import { Action } from "../ui/action";
import { List, type Column } from "../ui/list";
import { Ago, Detail, State } from "../ui/marks";
import { Page } from "../ui/page";
import { Snippet } from "../ui/snippet";
import { Empty, IfReadable, Loaded } from "../ui/states";

const EXAMPLE = `CREATE DYNAMIC TABLE totals TARGET_LAG = '10 seconds' AS
  SELECT status, count(*) AS orders FROM public.orders GROUP BY status;`;

export function DynamicTables() {
  const load = useJobs("dynamic_tables");
  // Names with dots may read alike, and then neither table is taken for the job's.
  const known = new Map<string, Table | undefined>();
  for (const table of useTables().data?.tables ?? []) {
    known.set(dotted(table), known.has(dotted(table)) ? undefined : table);
  }
  const columns: Column<DynamicTable>[] = [
    { title: "Table", cell: (job) => <Name job={job} table={known.get(job.table_name)} /> },
    { title: "State", cell: (job) => <State state={job.state} /> },
    {
      title: "Refresh",
      cell: (job) => (
        <>
          {job.refresh_mode ?? "–"}
          <Detail text={job.reason} />
        </>
      ),
    },
    { title: "Lag", kind: "number", cell: (job) => duration(job.lag) },
    { title: "Target", kind: "number", cell: (job) => job.target_lag.toLowerCase() },
    { title: "Refreshed", kind: "number", cell: (job) => <Ago time={job.last_refresh} /> },
    {
      title: "Actions",
      kind: "buttons",
      cell: (job) => <Controls job={job} table={known.get(job.table_name)} after={load.reload} />,
    },
  ];
  const empty = (
    <Empty icon="refresh" title="There are no dynamic tables yet">
      <p>Make one in the worksheet, like this:</p>
      <Snippet what="the example" text={EXAMPLE} />
    </Empty>
  );
  return (
    <Page
      title="Dynamic tables"
      about="A dynamic table holds a query's result, and keeps it fresh."
    >
      <div class="card">
        <IfReadable table="dynamic_tables">
          <Loaded load={load}>
            {(jobs) => (
              <List
                label="dynamic tables"
                columns={columns}
                items={jobs}
                textOf={(job) => job.table_name}
                empty={empty}
              />
            )}
          </Loaded>
        </IfReadable>
      </div>
    </Page>
  );
}

interface Props {
  job: DynamicTable;
  /** Absent if the user has no grant on it. */
  table: Table | undefined;
}

function Name({ job, table }: Props) {
  return (
    <>
      {table ? (
        <a href={link("tables", table.space, table.name)}>{job.table_name}</a>
      ) : (
        job.table_name
      )}
      <Detail text={job.last_error} tone="bad" />
    </>
  );
}

function Controls({ job, table, after }: Props & { after: () => void }) {
  if (!table?.alter) return null;
  const common = { of: job.table_name, small: true, after };
  const alter = `ALTER DYNAMIC TABLE ${qualified(table)}`;
  const [verb, done] = job.state === "suspended" ? ["Resume", "Resumed"] : ["Suspend", "Suspended"];
  return (
    <>
      <Action {...common} verb="Refresh" done="Refreshed" sql={`${alter} REFRESH`} />
      <Action {...common} verb={verb} done={done} sql={`${alter} ${verb.toUpperCase()}`} />
    </>
  );
}
