import type { ComponentChildren } from "preact";
import { useSearch } from "./paging";
import { Empty } from "./states";

export interface Column<T> {
  title: string;
  cell: (item: T) => ComponentChildren;
  kind?: "number" | "buttons";
}

interface RowsProps<T> {
  label: string;
  columns: Column<T>[];
  items: T[];
  /** It tells items apart, and is what a search looks at. */
  textOf: (item: T) => string;
}

export function ListRows<T>({ label, columns, items, textOf }: RowsProps<T>) {
  if (items.length === 0) return <Empty title="Nothing matches" />;
  return (
    <div class="scroll">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th scope="col" class={kind}>
                <span class={kind === "buttons" ? "unseen" : ""}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={textOf(item)}>
              {columns.map(({ cell, kind }) => (
                <td class={kind}>{cell(item)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

const SEARCH_FROM = 12;

/** A table of any number of items, a page at a time. A long one can be searched. */
export function List<T>({ empty, ...props }: RowsProps<T> & { empty: ComponentChildren }) {
  const { label, items, textOf } = props;
  const { shown, pager, box, searching } = useSearch(items, `Search ${label}`, textOf);
  if (items.length === 0) return empty;
  return (
    <>
      {(items.length >= SEARCH_FROM || searching) && <div class="toolbar">{box}</div>}
      <ListRows {...props} items={shown} />
      {pager}
    </>
  );
}
