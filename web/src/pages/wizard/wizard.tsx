import { useRef, useState } from "preact/hooks";
import { useLoad } from "../../api/load";
import { useUser } from "../../api/user";
import { link } from "../../route";
import { Icon } from "../../ui/icon";
import { Page } from "../../ui/page";
import { Empty } from "../../ui/states";
import { Checks } from "./checks";
import { Copy } from "./copy";
import { Picker } from "./picker";
import { check, namesOf, NO_SOURCE, suggestedName, type Choices, type Source } from "./plan";
import { SourceStep } from "./source";

const STEPS = ["Database", "Checks", "Tables", "Copy"] as const;
const TYPING_MS = 600;

type Stage = (typeof STEPS)[number];

export function Wizard() {
  return (
    <Page title="Mirror a database" parent={{ title: "Overview", href: link() }}>
      {useUser().admin ? <Steps /> : <Empty icon="shield" title="Only an admin can add a mirror" />}
    </Page>
  );
}

function Steps() {
  const [stage, setStage] = useState<Stage>("Database");
  const [source, setSource] = useState(NO_SOURCE);
  const [mirror, setMirror] = useState("");
  const at = STEPS.indexOf(stage);
  const created = (name: string) => {
    setMirror(name);
    setSource(NO_SOURCE); // The password is needed no longer.
    setStage("Copy");
  };
  return (
    <div class="wizard stack">
      <ol class="steps" aria-label="Steps">
        {STEPS.map((step, i) => (
          <li class={i < at ? "done" : ""} aria-current={i === at ? "step" : undefined}>
            <span>{i < at ? <Icon name="check" /> : i + 1}</span> {step}
          </li>
        ))}
      </ol>
      {stage === "Database" && (
        <SourceStep
          source={source}
          change={(part) => setSource((old) => ({ ...old, ...part }))}
          next={() => setStage("Checks")}
        />
      )}
      {(stage === "Checks" || stage === "Tables") && (
        <Checked source={source} stage={stage} goTo={setStage} created={created} />
      )}
      {stage === "Copy" && <Copy mirror={mirror} />}
    </div>
  );
}

interface CheckedProps {
  source: Source;
  stage: Stage;
  goTo: (stage: Stage) => void;
  created: (name: string) => void;
}

/** Two steps that share one look at the database. */
function Checked({ source, stage, goTo, created }: CheckedProps) {
  const [choices, setChoices] = useState<Choices>({
    name: suggestedName(source),
    prefix: "",
    spurned: new Set(),
    keepDeleted: false,
    later: true,
  });
  const report = useLoad("", (signal) => check(source, namesOf(choices), signal));
  const pause = useRef<number>(undefined);
  const change = (part: Partial<Choices>) => {
    setChoices((old) => ({ ...old, ...part }));
    if (!("name" in part || "prefix" in part)) return;
    clearTimeout(pause.current);
    pause.current = setTimeout(report.reload, TYPING_MS);
  };
  return stage === "Checks" ? (
    <Checks report={report} back={() => goTo("Database")} next={() => goTo("Tables")} />
  ) : (
    <Picker
      source={source}
      report={report}
      choices={choices}
      change={change}
      back={() => goTo("Checks")}
      created={created}
    />
  );
}
