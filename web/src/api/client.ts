import { Store } from "../store";

const KEY = "tarn.key";

/** Half of the login. The other half is a cookie, which no script can read. */
export const loginKey = new Store(localStorage.getItem(KEY));
/** Whether the last login was ended by the server, and not by its user. */
export const loginLapsed = new Store(false);

const MAY_HOLD_SECRET = /:\/\/|identified|password|secret|collection|engine/i;

function dropDrafts(keepHarmless: boolean): void {
  for (const name of Object.keys(sessionStorage)) {
    const draft = sessionStorage.getItem(name) ?? "";
    if (!keepHarmless || MAY_HOLD_SECRET.test(draft)) sessionStorage.removeItem(name);
  }
}

// Drafts go with the login, in every tab. If it has only lapsed, harmless ones wait for the next.
loginKey.subscribe((key) => {
  if (key === null) dropDrafts(loginLapsed.value);
});

addEventListener("storage", (event) => {
  if (event.key === KEY) loginKey.set(event.newValue);
});

export class Failure extends Error {
  /** `status` is HTTP's, or 0 if there was no reply. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export async function call<T>(name: string, body: object = {}, init: RequestInit = {}): Promise<T> {
  const key = loginKey.value;
  const response = await fetch(`api/${name}`, {
    ...init,
    method: "POST",
    headers: { "Content-Type": "application/json", "X-Tarn-Console": key ?? "none" },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Failure("The server did not answer. Check that tarn serve is running.", 0);
  });
  if (response.ok) return (await response.json()) as T;
  if (response.status === 401 && key !== null && key === loginKey.value) forget(true);
  const reply = (await response.json().catch(() => ({}))) as { error?: { message?: string } };
  throw new Failure(
    reply.error?.message ?? `The server answered with status ${response.status}.`,
    response.status,
  );
}

export async function logIn(user: string, password: string): Promise<void> {
  const { key } = await call<{ key: string }>("login", { user, password });
  localStorage.setItem(KEY, key);
  loginKey.set(key);
}

export async function logOut(): Promise<void> {
  dropDrafts(false); // The page may be gone before the reply comes.
  await call("logout");
  forget(false);
}

function forget(lapsed: boolean): void {
  localStorage.removeItem(KEY);
  loginLapsed.set(lapsed);
  loginKey.set(null);
}
