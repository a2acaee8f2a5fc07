import { useState } from "preact/hooks";
import type { Cell, Rows } from "../api/sql";
import { Dialog } from "./dialog";
import { usePage } from "./paging";
import { Button } from "./task";

const SHOWN_CHARACTERS = 120;

/** A query's result, with each value exactly as the server gave it. */
export function Grid({ label, result }: { label: string; result: Rows }) {
  const { columns, rows } = result;
  const { shown, start, pager } = usePage(rows);
  const [opened, setOpened] = useState<{ column: string; text: string }>();
  const close = () => setOpened(undefined);
  if (result.plan) {
    return (
      <pre class="code plan" tabIndex={0}>
        {rows.map((row) => row.at(-1)).join("\n")}
      </pre>
    );
  }
  return (
    <>
      <div class="scroll grid" tabIndex={0} role="group" aria-label={label}>
        <table>
          <thead>
            <tr>
              <td class="ordinal" />
              {columns.map(({ name, numeric }) => (
                <th scope="col" class={numeric ? "number" : ""}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, index) => (
              <tr>
                <th scope="row" class="ordinal">
                  {start + index + 1}
                </th>
                {columns.map(({ name, numeric }, i) => (
                  <td class={numeric ? "number" : ""}>
                    <Value
                      cell={row[i] ?? null}
                      open={(text) => setOpened({ column: name, text })}
                    />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {pager}
      {opened && (
        <Dialog title={opened.column} wide onClose={close}>
          <pre class="code" tabIndex={0}>
            {opened.text}
          </pre>
          <div class="actions">
            <Button onClick={close}>Close</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}

function Value({ cell, open }: { cell: Cell; open: (text: string) => void }) {
  if (cell === null) return <i class="null">NULL</i>;
  const [start = ""] = cell.slice(0, SHOWN_CHARACTERS).split("\n");
  return (
    <>
      {start}
      {start !== cell && (
        <Button kind="small" label="Show the whole value" onClick={() => open(cell)}>
          …
        </Button>
      )}
    </>
  );
}
