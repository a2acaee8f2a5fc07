import { Store } from "./store";

/** The address of a page. A link only ever shows something: it never runs a statement of its own. */
export function link(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

export function go(...parts: string[]): void {
  location.hash = link(...parts);
}

function read(): string[] {
  try {
    return location.hash.slice(2).split("/").map(decodeURIComponent);
  } catch {
    return [location.hash];
  }
}

export const route = new Store(read());
addEventListener("hashchange", () => route.set(read()));
