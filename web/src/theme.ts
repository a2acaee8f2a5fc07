import { Store } from "./store";

type Theme = "light" | "dark";

const CHOICE = "tarn.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

function current(): Theme {
  const chosen = localStorage.getItem(CHOICE);
  if (chosen === "light" || chosen === "dark") return chosen;
  return system.matches ? "dark" : "light";
}

export const theme = new Store(current());

function apply(): void {
  document.documentElement.style.colorScheme = current();
  theme.set(current());
}

export function switchTheme(): void {
  localStorage.setItem(CHOICE, theme.value === "dark" ? "light" : "dark");
  apply();
}

system.addEventListener("change", apply);
apply();
