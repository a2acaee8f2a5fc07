import type { Load } from "../../api/load";
import { rowsOf } from "../../api/sql";
import { count, plural } from "../../format";
import { Checkbox, Field, Form } from "../../ui/form";
import { Detail } from "../../ui/marks";
import { useSearch } from "../../ui/paging";
import { Empty, Loaded, Note } from "../../ui/states";
import { Button, TaskError, useTask } from "../../ui/task";
import {
  createStatement,
  namesOf,
  type Choices,
  type Finding,
  type Report,
  type Source,
} from "./plan";
import { Step } from "./step";

interface Props {
  source: Source;
  report: Load<Report>;
  choices: Choices;
  change: (part: Partial<Choices>) => void;
  back: () => void;
  created: (name: string) => void;
}

export function Picker({ source, report, choices, change, back, created }: Props) {
  const { spurned, later, keepDeleted } = choices;
  const { name, prefix } = namesOf(choices);
  const task = useTask();

  const findings = report.data?.findings ?? [];
  const current = report.data?.name === name && report.data.prefix === prefix;
  const unmet = findings.filter(({ kind, ok }) => kind === "prerequisite" && !ok);
  const tables = findings.filter(({ kind }) => kind === "table");
  const picked = tables.filter((table) => table.ok && !spurned.has(table.name));
  const whole = picked.length === tables.length;
  const create = async () => {
    const names = whole && later ? null : picked.map((table) => table.name);
    const plan = { name, tables: names, prefix, keepDeleted };
    await rowsOf(createStatement(source, plan));
    created(plan.name);
  };
  return (
    <Step title="Which tables?" about="Each becomes a table of the lake, under the same name.">
      <Form onSubmit={() => task.start(create)}>
        <Loaded load={report}>
          {() => (
            <Boxes
              tables={tables}
              spurned={spurned}
              onChange={(next) => change({ spurned: next })}
            />
          )}
        </Loaded>
        <Checkbox
          checked={whole && later}
          disabled={!whole}
          onChange={(next) => change({ later: next })}
        >
          Also mirror tables that are made later
          {!whole && <small>This needs every table to be chosen.</small>}
        </Checkbox>
        <Checkbox checked={keepDeleted} onChange={(next) => change({ keepDeleted: next })}>
          Keep deleted rows
          <small>They stay in the lake, with the column _tarn_deleted set.</small>
        </Checkbox>
        <div class="pair">
          <Field
            label="Mirror's name"
            required
            value={choices.name}
            onChange={(next) => change({ name: next })}
          />
          <Field
            label="Prefix for namespaces (optional)"
            hint="The prefix crm_ turns public.users into crm_public.users."
            value={choices.prefix}
            onChange={(next) => change({ prefix: next })}
          />
        </div>
        {current && unmet.map(({ detail }) => <Note tone="warn">{detail}</Note>)}
        <TaskError task={task} />
        <div class="actions">
          <Button onClick={back}>Back</Button>
          <Button busy={report.busy} onClick={report.reload}>
            Check again
          </Button>
          <Button
            kind="primary"
            busy={task.busy}
            off={!current || unmet.length > 0 || picked.length === 0}
          >
            Mirror {plural(picked.length, "table")}
          </Button>
        </div>
      </Form>
    </Step>
  );
}

interface BoxesProps {
  tables: Finding[];
  spurned: ReadonlySet<string>;
  onChange: (spurned: ReadonlySet<string>) => void;
}

function Boxes({ tables, spurned, onChange }: BoxesProps) {
  const unfit = tables.filter(({ ok }) => !ok);
  const ordered = [...unfit, ...tables.filter(({ ok }) => ok)];
  const { found, shown, pager, box, searching } = useSearch(
    ordered,
    "Search tables",
    (t) => t.name,
  );
  const set = (some: Finding[], wanted: boolean) => {
    const next = new Set(spurned);
    for (const { name } of some) next[wanted ? "delete" : "add"](name);
    onChange(next);
  };
  if (tables.length === 0)
    return <Empty title="The database has no table that this user can see" />;
  return (
    <div class="card">
      <div class="toolbar">
        {box}
        {unfit.length > 0 && (
          <span class="muted">{count(unfit.length)} cannot be mirrored yet</span>
        )}
        <Button kind="small" onClick={() => set(found, true)}>
          {searching ? "Choose these" : "Choose all"}
        </Button>
        <Button kind="small" onClick={() => set(found, false)}>
          {searching ? "Leave these" : "Choose none"}
        </Button>
      </div>
      <ul class="boxes" aria-label="Tables">
        {shown.map((table) => (
          <li key={table.name}>
            <Checkbox
              checked={table.ok && !spurned.has(table.name)}
              disabled={!table.ok}
              onChange={(wanted) => set([table], wanted)}
            >
              {table.name}
            </Checkbox>
            <Detail text={table.detail} tone={table.ok ? undefined : "bad"} />
          </li>
        ))}
      </ul>
      {found.length === 0 && <Empty title="Nothing matches" />}
      {pager}
    </div>
  );
}
