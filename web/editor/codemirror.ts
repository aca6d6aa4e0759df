// Puts CodeMirror in a textarea's place. The textarea stays the form's field and always has the text.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { EditorView, highlightActiveLine, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import type { Editor, Setup } from "./contract.js";
import { formatSyntax, templateSyntax } from "./syntax.js";

export function enhance(area: HTMLTextAreaElement, setup: Setup, changed: () => void): Editor {
  const view = new EditorView({
    doc: area.value,
    extensions: [
      EditorView.cspNonce.of(setup.nonce),
      EditorView.contentAttributes.of({ "aria-label": area.ariaLabel ?? "", tabindex: "0" }),
      EditorState.readOnly.of(area.readOnly),
      EditorState.phrases.of(setup.phrases),
      lintGutter(),
      lineNumbers(),
      history(),
      bracketMatching(),
      highlightActiveLine(),
      highlightSpecialChars(),
      highlightSelectionMatches(),
      search({ top: true }),
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
      formatSyntax(setup.format),
      setup.delimiters ? templateSyntax(setup.delimiters, setup.names) : [],
      EditorView.updateListener.of((update) => {
        if (!update.docChanged) return;
        area.value = update.state.doc.toString();
        changed();
      }),
    ],
  });
  area.after(view.dom);
  area.hidden = true;

  const lineAt = (number: number) => view.state.doc.line(Math.min(Math.max(number, 1), view.state.doc.lines));
  return {
    mark(marks) {
      const diagnostics = marks.map(({ line, severity, message }) => {
        const { from, to } = lineAt(line);
        return { from, to, severity, message };
      });
      view.dispatch(setDiagnostics(view.state, diagnostics));
    },
    goTo(line) {
      const { from } = lineAt(line);
      view.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
      view.focus();
    },
  };
}
