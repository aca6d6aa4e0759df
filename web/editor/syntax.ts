// Highlighting and completion: the file's format, with template actions on top.

import { autocompletion, type CompletionContext } from "@codemirror/autocomplete";
import { StreamLanguage, syntaxHighlighting, type StreamParser } from "@codemirror/language";
import { json } from "@codemirror/legacy-modes/mode/javascript";
import { properties } from "@codemirror/legacy-modes/mode/properties";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { xml } from "@codemirror/legacy-modes/mode/xml";
import { yaml } from "@codemirror/legacy-modes/mode/yaml";
import type { Extension } from "@codemirror/state";
import { Decoration, MatchDecorator, ViewPlugin, type ViewUpdate } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

const parsers: Record<string, StreamParser<unknown>> = { yaml, json, toml, xml, properties, ini: properties, env: properties };

export function formatSyntax(format: string): Extension {
  const parser = parsers[format];
  return parser ? [StreamLanguage.define(parser), syntaxHighlighting(classHighlighter)] : [];
}

export function templateSyntax([left, right]: [string, string], names: string[]): Extension {
  const actions = new MatchDecorator({
    regexp: new RegExp(`${literal(left)}.*?${literal(right)}`, "g"),
    decoration: Decoration.mark({ class: "tok-action" }),
  });
  const highlighting = ViewPlugin.define(
    (view) => ({
      marks: actions.createDeco(view),
      update(update: ViewUpdate) {
        this.marks = actions.updateDeco(update, this.marks);
      },
    }),
    { decorations: (plugin) => plugin.marks },
  );
  const options = names.map((label) => ({ label }));
  const complete = (context: CompletionContext) => {
    const before = context.state.sliceDoc(context.state.doc.lineAt(context.pos).from, context.pos);
    const opened = before.lastIndexOf(left);
    if (opened < 0 || before.includes(right, opened + left.length)) return null;
    const word = context.matchBefore(/[\w.]+/);
    return word || context.explicit ? { from: word?.from ?? context.pos, options, validFor: /^[\w.]*$/ } : null;
  };
  return [highlighting, autocompletion({ override: [complete], icons: false })];
}

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
