import { autocompletion, closeBrackets, type Completion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { PostgreSQL, sql, SQLDialect, type SQLNamespace } from "@codemirror/lang-sql";
import { bracketMatching, ensureSyntaxTree } from "@codemirror/language";
import { Compartment, type EditorState } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { identifier, type TableName } from "../../api/quote";
import { looks } from "./editor-looks";

const DIALECT = SQLDialect.define({
  ...PostgreSQL.spec,
  keywords: `add agent all alter and as asc begin between by call case cast check commit create
    cross delete desc describe distinct drop dynamic else end engine except exists explain from full
    grant group having if ilike in inner insert intersect interval into is join left like limit
    materialized merge mirror namespace not of offset on or order outer over partition partitioned
    qualify replace revoke right rollback select set settings show table tables then to union update
    use using values verify version view when where with`.replace(/\s+/g, " "),
  identifierQuotes: '"`',
});
const PARSE_MS = 1000;

interface Options {
  text: string;
  onChange: (text: string) => void;
  onRun: (sql: string) => void;
}

/** This module is most of the console's code, so it is loaded on first use. */
export class Editor {
  private readonly view: EditorView;
  private readonly language = new Compartment();

  constructor(
    host: HTMLElement,
    private readonly options: Options,
  ) {
    const key = (name: string, action: () => void) => ({
      key: name,
      run: () => (action(), true),
    });
    // Tab is not bound, so it leaves the editor as it leaves any field.
    const keys = [
      key("Mod-Enter", () => this.run()),
      key("Shift-Mod-Enter", () => this.runAll()),
      ...defaultKeymap,
      ...historyKeymap,
    ];
    // In a shadow root CodeMirror needs no style element, which the security policy forbids.
    const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
    this.view = new EditorView({
      root,
      parent: root,
      doc: options.text,
      selection: { anchor: options.text.length },
      extensions: [
        keymap.of(keys),
        this.language.of(languageFor([])),
        [history(), lineNumbers(), bracketMatching(), closeBrackets(), autocompletion(), looks],
        placeholder("SELECT …"),
        EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
        EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged) options.onChange(state.doc.toString());
        }),
      ],
    });
  }

  /** The selection, or else the statement at the cursor. */
  run(): void {
    const { state } = this.view;
    const { main } = state.selection;
    const { from, to } = main.empty ? statementAt(state, main.head) : main;
    // The blank lines make an error's line number the editor's own.
    this.options.onRun("\n".repeat(state.doc.lineAt(from).number - 1) + state.sliceDoc(from, to));
  }

  runAll(): void {
    this.options.onRun(this.view.state.doc.toString());
  }

  /** Puts a statement below the others, and runs it alone. */
  add(statement: string): void {
    const old = this.view.state.doc.toString().trimEnd();
    const text = old === "" ? "" : `${old}${old.endsWith(";") ? "" : "\n;"}\n\n`;
    const insert = `${text}${statement};`;
    const changes = { from: 0, to: this.view.state.doc.length, insert };
    this.view.dispatch({ changes });
    this.view.dispatch({ selection: { anchor: this.view.state.doc.length }, scrollIntoView: true });
    this.options.onRun(statement);
  }

  offer(tables: TableName[]): void {
    this.view.dispatch({ effects: this.language.reconfigure(languageFor(tables)) });
  }

  destroy(): void {
    this.view.destroy();
  }
}

/** Chromium would give the new text the colour of the old, in a style that the policy forbids. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  if (inputType !== "insertText" || data === null || view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type" });
  return true;
}

/** The statement that holds `position` or is on its line, or else the next, or else the last. */
function statementAt(state: EditorState, position: number): { from: number; to: number } {
  const all = ensureSyntaxTree(state, state.doc.length, PARSE_MS)?.topNode.getChildren("Statement");
  const line = state.doc.lineAt(position);
  return (
    all?.findLast(({ from, to }) => from <= position && to >= line.from) ??
    all?.find(({ from }) => from > position) ??
    all?.at(-1) ?? { from: 0, to: 0 }
  );
}

function completionOf(name: string, type: string): Completion {
  const plain = /^[a-z_][a-z\d_]*$/.test(name) && !DIALECT.spec.keywords?.split(" ").includes(name);
  return { label: name, type, apply: plain ? name : identifier(name) };
}

function languageFor(tables: TableName[]) {
  const spaces = new Map<string, { self: Completion; children: Completion[] }>();
  for (const { space, name } of tables) {
    const key = space.replaceAll(".", "\\.");
    const entry = spaces.get(key) ?? { self: completionOf(space, "namespace"), children: [] };
    entry.children.push(completionOf(name, "class"));
    spaces.set(key, entry);
  }
  const schema: SQLNamespace = Object.fromEntries(spaces);
  return sql({ dialect: DIALECT, schema, upperCaseKeywords: true });
}
