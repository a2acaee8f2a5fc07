import { useEffect } from "preact/hooks";
import { Store, useStore } from "../store";
import { Icon } from "./icon";

interface Message {
  text: string;
  tone: "good" | "warn" | "bad";
}

const SHOWN_MS = 5000;
const message = new Store<Message | null>(null);

/** Good news goes by itself. A warning or an error stays until it is dismissed. */
export function tell(text: string, tone: Message["tone"] = "good"): void {
  message.set({ text, tone });
}

export function Toast() {
  const shown = useStore(message);
  useEffect(() => () => message.set(null), []);
  useEffect(() => {
    if (shown?.tone !== "good") return undefined;
    const timer = setTimeout(() => message.set(null), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="toast" aria-live="polite">
      {shown && (
        <div class={`note ${shown.tone}`}>
          <span>{shown.text}</span>
          <button class="quiet" aria-label="Dismiss" onClick={() => message.set(null)}>
            <Icon name="cross" />
          </button>
        </div>
      )}
    </div>
  );
}
