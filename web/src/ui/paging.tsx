import { useState } from "preact/hooks";
import { count } from "../format";
import { Button } from "./task";

const PAGE_SIZE = 50;

/** One page of `items`, so that the document stays small however many there are. */
export function usePage<T>(items: T[]) {
  const [wanted, setPage] = useState(0);
  const last = Math.max(0, Math.ceil(items.length / PAGE_SIZE) - 1);
  const page = Math.min(wanted, last);
  const start = page * PAGE_SIZE;
  const shown = items.slice(start, start + PAGE_SIZE);
  const pager = last > 0 && (
    <div class="pager">
      <span aria-live="polite">
        {count(start + 1)}–{count(start + shown.length)} of {count(items.length)}
      </span>
      <Button kind="small" off={page === 0} onClick={() => setPage(page - 1)}>
        Previous
      </Button>
      <Button kind="small" off={page === last} onClick={() => setPage(page + 1)}>
        Next
      </Button>
    </div>
  );
  return { shown, start, pager, rewind: () => setPage(0) };
}

/** As `usePage`, over the items whose text holds every word in the search box. */
export function useSearch<T>(items: T[], label: string, textOf: (item: T) => string) {
  const [text, setText] = useState("");
  const words = text.toLowerCase().split(/\s+/);
  const found = items.filter((item) => {
    const own = textOf(item).toLowerCase();
    return words.every((word) => own.includes(word));
  });
  const { shown, pager, rewind } = usePage(found);
  const box = (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={text}
      onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
      onInput={(event) => {
        setText(event.currentTarget.value);
        rewind();
      }}
    />
  );
  return { found, shown, pager, box, searching: text !== "" };
}
