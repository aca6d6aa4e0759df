// What the page's own script and the optional CodeMirror bundle know of each other.

/** What the center tells the editor. */
export interface Setup {
  text: string;
  format: string;
  /** The delimiters of template actions, or null when templating is off. */
  delimiters: [string, string] | null;
  /** The fields, variables and functions that a template can use. */
  names: string[];
  /** The bundle's URL, or empty when it was not built. */
  bundle: string;
  /** The Content-Security-Policy nonce for style elements. */
  nonce: string;
  /** Translations of CodeMirror's own texts. */
  phrases: Record<string, string>;
}

/** A problem on a line of the template, counted from 1. */
export interface Mark {
  line: number;
  severity: "error" | "warning";
  message: string;
}

export interface Editor {
  mark(marks: Mark[]): void;
  goTo(line: number): void;
}
