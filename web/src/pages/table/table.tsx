import { useLoad } from "../../api/load";
import { dotted, identifier, qualified, type TableName } from "../../api/quote";
import { rowsOf } from "../../api/sql";
import { useTables, type Table } from "../../api/tables";
import { label } from "../../format";
import { link } from "../../route";
import { Grid } from "../../ui/grid";
import { Icon } from "../../ui/icon";
import { Card, Page } from "../../ui/page";
import { Empty, Loaded, Ungranted } from "../../ui/states";
import { Button } from "../../ui/task";
import { KINDS } from "../tables";
import { openInWorksheet, sampleOf } from "../worksheet/handover";
import { Health } from "./health";
import { Partitions } from "./partitions";
import { Schema } from "./schema";
import { Snapshots } from "./snapshots";

const OF_ANY = ["schema", "rows"];
const OF_ICEBERG = [...OF_ANY, "partitions", "snapshots", "health"];

export function TablePage({ space, name, tab = "schema" }: TableName & { tab?: string }) {
  const load = useTables();
  const table = load.data?.tables.find((each) => each.space === space && each.name === name);
  const query = table?.select && (
    <Button kind="primary" onClick={() => openInWorksheet(sampleOf(table))}>
      <Icon name="play" /> Query
    </Button>
  );
  return (
    <Page
      title={dotted({ space, name })}
      parent={{ title: "Tables", href: link("tables") }}
      about={table && KINDS[table.kind]}
      actions={query}
    >
      <Loaded load={load}>
        {() =>
          table ? (
            <Tabs table={table} wanted={tab} />
          ) : (
            <Empty icon="table" title="There is no such table, or you have no grant on it" />
          )
        }
      </Loaded>
    </Page>
  );
}

function Tabs({ table, wanted }: { table: Table; wanted: string }) {
  // A view runs with its reader's grants, so a mere link must not run one.
  const tabs = { table: OF_ICEBERG, view: ["schema"], link: OF_ANY }[table.kind];
  const tab = tabs.includes(wanted) ? wanted : "schema";
  return (
    <>
      <nav class="tabs" aria-label="About this table">
        {tabs.map((each) => (
          <a
            href={link("tables", table.space, table.name, each)}
            aria-current={each === tab ? "page" : undefined}
          >
            {label(each)}
          </a>
        ))}
      </nav>
      <Tab table={table} tab={tab} />
    </>
  );
}

function Tab({ table, tab }: { table: Table; tab: string }) {
  if (tab === "health") return <Health table={table} />;
  if (tab === "schema" && (table.select || table.kind === "table")) return <Schema table={table} />;
  if (!table.select) {
    return (
      <Ungranted privilege="SELECT" on={[table.space, table.name].map(identifier).join(".")} />
    );
  }
  if (tab === "partitions") return <Partitions table={table} />;
  return tab === "snapshots" ? <Snapshots table={table} /> : <Sample table={table} />;
}

function Sample({ table }: { table: Table }) {
  const sql = `SELECT * FROM ${qualified(table)} LIMIT 50`;
  return (
    <Card title="A sample of its rows">
      <Loaded load={useLoad(sql, (signal) => rowsOf(sql, signal))}>
        {(result) =>
          result.rows.length > 0 || result.truncated ? (
            <Grid label="Rows" result={result} />
          ) : (
            <Empty title="The table has no rows" />
          )
        }
      </Loaded>
    </Card>
  );
}
