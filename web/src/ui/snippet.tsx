import { useRef, useState } from "preact/hooks";
import { Button } from "./task";

/** Text to be pasted elsewhere. */
export function Snippet({ what, text }: { what: string; text: string }) {
  const element = useRef<HTMLPreElement>(null);
  const [verb, setVerb] = useState("Copy");
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setVerb("Copied");
    } catch {
      // Browsers offer no clipboard over plain HTTP.
      if (element.current) getSelection()?.selectAllChildren(element.current);
      setVerb("Press Ctrl+C");
    }
  };
  return (
    <div class="snippet">
      <pre class="code" ref={element}>
        {text}
      </pre>
      <Button kind="small" label={`${verb}: ${what}`} onClick={() => void copy()}>
        {verb}
      </Button>
    </div>
  );
}
