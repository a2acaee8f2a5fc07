import { useJobs } from "../../api/jobs";
import { Choice, Field, Form } from "../../ui/form";
import { State } from "../../ui/marks";
import { Loaded, Note } from "../../ui/states";
import { Button } from "../../ui/task";
import { NewAgent } from "../agents/setup";
import type { Source } from "./plan";
import { Step } from "./step";

interface Props {
  source: Source;
  change: (part: Partial<Source>) => void;
  next: () => void;
}

export function SourceStep(props: Props) {
  const { source, change } = props;
  return (
    <Step
      title="Where is the database?"
      about="Tarn copies its tables once, and then follows every change. It never alters them."
    >
      <Choice
        legend="How to reach it"
        value={source.reach}
        onChange={(reach) => change({ reach })}
        options={[
          { value: "direct", title: "Directly", about: "This server can connect to it." },
          {
            value: "agent",
            title: "Through an agent",
            about: "It is behind a firewall, or its password must stay where it is.",
          },
        ]}
      />
      {source.reach === "direct" ? <Direct {...props} /> : <ThroughAgent {...props} />}
    </Step>
  );
}

function Direct({ source, change, next }: Props) {
  const bind = (part: "host" | "port" | "database" | "user" | "password" | "url") => ({
    value: source[part],
    onChange: (value: string) => change({ [part]: value }),
  });
  const mysql = source.form === "mysql";
  return (
    <Form onSubmit={next}>
      <Choice
        legend="What it is"
        value={source.form}
        onChange={(form) => change({ form })}
        options={[
          { value: "postgres", title: "PostgreSQL" },
          { value: "mysql", title: "MySQL" },
          { value: "url", title: "I have a URL" },
        ]}
      />
      {source.form === "url" ? (
        <Field
          label="Database URL"
          placeholder="postgres://user:password@host:5432/database"
          hint="It starts with postgres:// or mysql://, and may end with options, such as those of TLS."
          required
          {...bind("url")}
        />
      ) : (
        <div class="fields">
          <Field label="Host" placeholder="db.example.com" required {...bind("host")} />
          <Field
            label="Port"
            placeholder={mysql ? "3306" : "5432"}
            pattern="\d*"
            {...bind("port")}
          />
          <Field label="Database name" required {...bind("database")} />
          <Field label="User" required {...bind("user")} />
          <Field
            label="Password"
            hint="It is stored encrypted."
            secret
            autocomplete="new-password"
            {...bind("password")}
          />
        </div>
      )}
      <div class="actions">
        <Button kind="primary">Check the database</Button>
      </div>
    </Form>
  );
}

function ThroughAgent({ source, change, next }: Props) {
  const agents = useJobs("agents");
  const choose = (agent: string) => {
    change({ agent, agentSource: "" });
    agents.reload();
  };
  return (
    <>
      <p>
        An agent is the same <code>tarn</code> program, run next to the database. It opens no port:
        it calls out to this server.
      </p>
      <Loaded load={agents}>
        {(all) =>
          all.length > 0 && (
            <Choice
              legend="Agent"
              value={source.agent}
              onChange={choose}
              options={all.map(({ name, state }) => ({
                value: name,
                title: name,
                about: <State state={state} />,
              }))}
            />
          )
        }
      </Loaded>
      <div>
        <NewAgent onMade={choose} />
      </div>
      {source.agent && <AgentSources source={source} change={change} />}
      <div class="actions">
        <Button kind="primary" off={!source.agentSource} onClick={next}>
          Check the database
        </Button>
      </div>
    </>
  );
}

function AgentSources({ source, change }: Omit<Props, "next">) {
  return (
    <Loaded load={useJobs("agent_sources", { of: source.agent })}>
      {(all) =>
        all.length > 0 ? (
          <Choice
            legend="Its databases"
            value={source.agentSource}
            onChange={(agentSource) => change({ agentSource })}
            options={all.map(({ name, source }) => ({ value: name, title: name, about: source }))}
          />
        ) : (
          <Note tone="plain">
            The agent has not reported a database yet. Those in its sources file show here once it
            runs.
          </Note>
        )
      }
    </Loaded>
  );
}
