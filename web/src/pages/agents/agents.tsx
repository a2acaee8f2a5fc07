import { useState } from "preact/hooks";
import { useJobs, type Agent } from "../../api/jobs";
import { identifier } from "../../api/quote";
import { records } from "../../api/sql";
import { useUser } from "../../api/user";
import { count } from "../../format";
import { Action } from "../../ui/action";
import { List, type Column } from "../../ui/list";
import { Ago, Detail, State } from "../../ui/marks";
import { Page } from "../../ui/page";
import { Empty, IfReadable, Loaded } from "../../ui/states";
import { NewAgent, Setup, type Credential } from "./setup";

export function Agents() {
  const { admin } = useUser();
  const load = useJobs("agents");
  const sources = useJobs("agent_sources").data ?? [];
  const columns: Column<Agent>[] = [
    {
      title: "Agent",
      cell: (agent) => (
        <>
          {agent.name}
          <Detail text={agent.host && `on ${agent.host}, version ${agent.version ?? "unknown"}`} />
          <Detail text={agent.error} tone="bad" />
        </>
      ),
    },
    { title: "State", cell: (agent) => <State state={agent.state} /> },
    {
      title: "Sources",
      cell: (agent) =>
        sources
          .filter((source) => source.agent === agent.name)
          .map((source) => source.name)
          .join(", ") || "–",
    },
    { title: "Mirrors", kind: "number", cell: (agent) => count(agent.mirrors) },
    { title: "Last seen", kind: "number", cell: (agent) => <Ago time={agent.last_seen} /> },
  ];
  if (admin) {
    const cell = (agent: Agent) => <Controls agent={agent} after={load.reload} />;
    columns.push({ title: "Actions", kind: "buttons", cell });
  }
  const empty = (
    <Empty icon="shield" title="There are no agents yet">
      <p>You need one only for a database that this server cannot reach.</p>
    </Empty>
  );
  return (
    <Page
      title="Agents"
      about="An agent mirrors databases behind a firewall. It calls out to this server, and keeps their passwords to itself."
      actions={admin && <NewAgent kind="primary" onMade={load.reload} />}
    >
      <div class="card">
        <IfReadable table="agents">
          <Loaded load={load}>
            {(agents) => (
              <List
                label="agents"
                columns={columns}
                items={agents}
                textOf={(agent) => agent.name}
                empty={empty}
              />
            )}
          </Loaded>
        </IfReadable>
      </div>
    </Page>
  );
}

function Controls({ agent, after }: { agent: Agent; after: () => void }) {
  const [credential, setCredential] = useState<Credential>();
  const common = { of: agent.name, small: true, after };
  const name = identifier(agent.name);
  return (
    <>
      <Action
        {...common}
        verb="New token"
        of={`for ${agent.name}`}
        done="Made a new token"
        sql={`ALTER AGENT ${name} NEW TOKEN`}
        warning="The old token stops at once, and so do the agent's mirrors, until you start it with the new one."
        after={(result) => setCredential(records<Credential>(result)[0])}
      />
      <Action
        {...common}
        verb="Revoke"
        done="Revoked"
        sql={`ALTER AGENT ${name} REVOKE TOKEN`}
        warning="Its token stops at once, and so do its mirrors. Their tables stay."
      />
      <Action
        {...common}
        verb="Drop"
        done="Dropped"
        sql={`DROP AGENT ${name}`}
        warning="The server forgets the agent and its token. Its mirrors must be dropped first."
      />
      {credential && <Setup credential={credential} onClose={() => setCredential(undefined)} />}
    </>
  );
}
