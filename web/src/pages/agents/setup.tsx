import { useState } from "preact/hooks";
import { useJobs } from "../../api/jobs";
import { identifier } from "../../api/quote";
import { query } from "../../api/sql";
import { Dialog } from "../../ui/dialog";
import { Field, Form } from "../../ui/form";
import { Icon } from "../../ui/icon";
import { Snippet } from "../../ui/snippet";
import { Loading, Note } from "../../ui/states";
import { Button, TaskError, useTask } from "../../ui/task";

export interface Credential {
  name: string;
  token: string;
}

interface NewAgentProps {
  kind?: "primary";
  onMade: (name: string) => void;
}

export function NewAgent({ kind, onMade }: NewAgentProps) {
  const [stage, setStage] = useState<"closed" | "naming" | Credential>("closed");
  const close = () => setStage("closed");
  const made = (credential: Credential) => {
    setStage(credential);
    onMade(credential.name);
  };
  return (
    <>
      <Button kind={kind} onClick={() => setStage("naming")}>
        <Icon name="plus" /> New agent
      </Button>
      {stage === "naming" && <Naming onMade={made} onClose={close} />}
      {typeof stage === "object" && <Setup credential={stage} onClose={close} />}
    </>
  );
}

function Naming({ onMade, onClose }: { onMade: (made: Credential) => void; onClose: () => void }) {
  const [name, setName] = useState("");
  const task = useTask();
  const create = async () => {
    const [made] = await query<Credential>(`CREATE AGENT ${identifier(name.trim())}`);
    if (made) onMade(made);
  };
  return (
    <Dialog title="New agent" onClose={onClose}>
      <Form onSubmit={() => task.start(create)}>
        <Field
          label="Agent's name"
          hint="Name it after where it will run, such as office or eu_west."
          required
          value={name}
          onChange={setName}
        />
        <TaskError task={task} />
        <div class="actions">
          <Button onClick={onClose}>Cancel</Button>
          <Button kind="primary" busy={task.busy}>
            Create the agent
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}

export function Setup({ credential, onClose }: { credential: Credential; onClose: () => void }) {
  const agent = useJobs("agents", { of: credential.name }).data?.[0];
  const server = new URL(".", location.href).href.replace(/\/$/, "");
  const command = `TARN_AGENT_TOKEN=${credential.token} tarn agent --server ${server} --sources sources.conf`;
  return (
    <Dialog title={`Start the agent ${credential.name}`} wide onClose={onClose}>
      <ol class="instructions">
        <li>
          On a machine that can reach the database, list it in a file, <code>sources.conf</code>.
          The password never leaves that machine.
          <Snippet what="the file" text="shop = postgres://app:password@db/shop" />
        </li>
        <li>
          Run this there, with an address of this server that it can reach.{" "}
          <strong>The token is shown only now.</strong>
          <Snippet what="the command" text={command} />
        </li>
      </ol>
      <div aria-live="polite">
        {agent?.state === "online" ? (
          <Note tone={agent.error ? "warn" : "good"}>The agent has connected. {agent.error}</Note>
        ) : (
          <Loading what="Waiting for the agent to connect…" />
        )}
      </div>
      <div class="actions">
        <Button kind="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
