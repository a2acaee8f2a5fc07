import { dotted } from "../api/quote";
import { keyOf, useSummaries, useTables, type Listing, type Table } from "../api/tables";
import { useUser } from "../api/user";
import { bytes, count, plural } from "../format";
import { link } from "../route";
import { ListRows, type Column } from "../ui/list";
import { Ago } from "../ui/marks";
import { Page } from "../ui/page";
import { useSearch } from "../ui/paging";
import { Empty, Loaded, Note } from "../ui/states";

export const KINDS = { table: "Iceberg table", view: "View", link: "Linked table or queue" };

export function Tables() {
  return (
    <Page title="Tables">
      <Loaded load={useTables()}>
        {(listing) => (
          <div class="card">{listing.tables.length > 0 ? <All {...listing} /> : <None />}</div>
        )}
      </Loaded>
    </Page>
  );
}

function None() {
  return useUser().admin ? (
    <Empty icon="table" title="The lake has no tables yet">
      <p>
        <a href={link("new")}>Mirror a database</a>, or make a table in{" "}
        <a href={link("sql")}>the worksheet</a>.
      </p>
    </Empty>
  ) : (
    <Empty icon="table" title="There is no table that you may see">
      <p>Tables show here once an admin has granted you a privilege on them.</p>
    </Empty>
  );
}

function All({ tables, truncated }: Listing) {
  const { found, shown, pager, box } = useSearch(tables, "Search tables", dotted);
  const summaries = useSummaries(shown).data;
  const summary = (table: Table) => summaries?.get(keyOf(table));
  const columns: Column<Table>[] = [
    {
      title: "Name",
      cell: ({ space, name }) => (
        <a href={link("tables", space, name)}>
          <span class="space">{space}.</span>
          {name}
        </a>
      ),
    },
    { title: "Kind", cell: (table) => <span class="muted">{KINDS[table.kind]}</span> },
    { title: "Data files", kind: "number", cell: (table) => count(summary(table)?.files) },
    { title: "Size", kind: "number", cell: (table) => bytes(summary(table)?.bytes) },
    { title: "Last commit", kind: "number", cell: (t) => <Ago time={summary(t)?.committed_ms} /> },
  ];
  return (
    <>
      {truncated && <Note tone="warn">Only the first {count(tables.length)} are listed.</Note>}
      <div class="toolbar">
        {box}
        <span class="muted">{plural(found.length, "table")}</span>
      </div>
      <ListRows label="tables" columns={columns} items={shown} textOf={keyOf} />
      {pager}
    </>
  );
}
