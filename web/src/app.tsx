import { call, loginKey } from "./api/client";
import { useLoad } from "./api/load";
import { SLOW_MS } from "./api/tables";
import { UserContext, type User } from "./api/user";
import { Agents } from "./pages/agents/agents";
import { DynamicTables } from "./pages/dynamic";
import { Login } from "./pages/login";
import { MirrorPage } from "./pages/mirror/mirror";
import { Overview } from "./pages/overview";
import { Queues } from "./pages/queues";
import { TablePage } from "./pages/table/table";
import { Tables } from "./pages/tables";
import { Wizard } from "./pages/wizard/wizard";
import { WorksheetPage } from "./pages/worksheet/worksheet";
import { link, route } from "./route";
import { Shell } from "./shell";
import { useStore } from "./store";
import { Page } from "./ui/page";
import { Empty, Loaded } from "./ui/states";

export function App() {
  const key = useStore(loginKey);
  return key === null ? <Login /> : <LoggedIn key={key} />;
}

function LoggedIn() {
  const user = useLoad("", (signal) => call<User>("user", {}, { signal }), SLOW_MS);
  const path = useStore(route);
  if (!user.data) {
    return (
      <main class="alone">
        <Loaded load={user}>{() => null}</Loaded>
      </main>
    );
  }
  return (
    <UserContext.Provider value={user.data}>
      <Shell>
        <Routed key={link(...path.slice(0, 3))} path={path} />
      </Shell>
    </UserContext.Provider>
  );
}

function Routed({ path: [page, first, second, third] }: { path: string[] }) {
  if (!page) return <Overview />;
  if (page === "new") return <Wizard />;
  if (page === "mirrors" && first) return <MirrorPage name={first} />;
  if (page === "tables" && first && second) {
    return <TablePage space={first} name={second} tab={third} />;
  }
  if (page === "tables") return <Tables />;
  if (page === "sql") return <WorksheetPage />;
  if (page === "queues") return <Queues />;
  if (page === "dynamic") return <DynamicTables />;
  if (page === "agents") return <Agents />;
  return (
    <Page title="Not found">
      <Empty title="There is no such page">
        <a href={link()}>Go to the overview</a>
      </Empty>
    </Page>
  );
}
