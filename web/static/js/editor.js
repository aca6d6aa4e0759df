// The file editor: a textarea, which CodeMirror replaces when its bundle was built.
// Both only know LF. The center puts the file's own line ends back.

import { find, parse, toast } from "./dom.js";
import { post, submit, unsaved } from "./forms.js";
import { refreshFrom } from "./live.js";

/** @typedef {import("../../editor/contract.js").Editor} Editor */
/** @typedef {import("../../editor/contract.js").Setup} Setup */
/** @typedef {import("../../editor/contract.js").Mark} Mark */

const previewDelay = 250;

const form = find("#editor", HTMLFormElement);
const area = find("#text", HTMLTextAreaElement);
const version = find("[name=version]", HTMLInputElement, form);
const preview = find("#preview", HTMLElement);
/** @type {Setup} */
const setup = JSON.parse(find("#editor-setup", HTMLScriptElement).text);

/** @type {Editor} */
let editor = {
  mark() {},
  goTo(line) {
    const lines = area.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    area.focus();
    area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    area.scrollTop = (area.scrollHeight * (line - 3)) / lines.length;
  },
};

/** What saving would send, apart from the version. */
function snapshot() {
  return JSON.stringify([...new FormData(form)].filter(([name]) => name !== "version" && name !== "server"));
}

// Markup cannot carry NUL or a leading newline into a textarea, so the text comes as JSON.
area.value = setup.text;
for (const control of form.querySelectorAll("[data-needs-script]")) control.removeAttribute("disabled");
let saved = snapshot();
let previewTimer = 0;
let previewing = Promise.resolve();

function showUnsaved() {
  if (snapshot() === saved) unsaved.delete(form);
  else unsaved.add(form);
  form.toggleAttribute("data-unsaved", unsaved.has(form));
}

function changed() {
  showUnsaved();
  clearTimeout(previewTimer);
  previewTimer = setTimeout(() => (previewing = previewing.then(showPreview)), previewDelay);
}

async function showPreview() {
  const response = await post(form.dataset.preview ?? "", new FormData(form)).catch(() => undefined);
  const html = response?.headers.has("X-Console") ? await response.text().catch(() => undefined) : undefined;
  preview.classList.toggle("outdated", html === undefined);
  if (html === undefined) return;
  const scrolled = preview.querySelector("pre")?.scrollTop ?? 0;
  preview.replaceChildren(...parse(html).childNodes);
  preview.querySelector("pre")?.scrollTo({ top: scrolled });
  editor.mark(marks());
}

/** @returns {Mark[]} */
function marks() {
  return Array.from(preview.querySelectorAll("li[data-line]"), (item) => ({
    line: Number(item.getAttribute("data-line")),
    severity: item.closest(".bad") ? "error" : "warning",
    message: item.querySelector(".problem-text")?.textContent ?? "",
  }));
}

form.addEventListener("input", changed);

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const sent = snapshot();
  const response = await submit(form, event.submitter);
  const next = response?.ok && response.headers.get("X-Version");
  if (!next) return;
  version.value = next;
  saved = sent;
  showUnsaved();
  toast(form.dataset.saved ?? "");
  await refreshFrom(location.href);
});

// Enter in the preview's server field must not save.
find("[name=server]", HTMLInputElement, form).addEventListener("keydown", (event) => {
  if (event.key === "Enter") event.preventDefault();
});

preview.addEventListener("click", ({ target }) => {
  const item = target instanceof Element ? target.closest("li[data-line]") : null;
  if (item) editor.goTo(Number(item.getAttribute("data-line")));
});

document.addEventListener("keydown", (event) => {
  const problem = event.key === "F8" && marks()[0];
  if (!problem) return;
  event.preventDefault();
  editor.goTo(problem.line);
});
document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s" || area.readOnly) return;
  event.preventDefault();
  form.requestSubmit();
});
document.addEventListener("signed-in", changed);

if (setup.bundle) {
  /** @type {typeof import("../../editor/codemirror.js") | undefined} */
  const bundle = await import(setup.bundle).catch(() => undefined);
  editor = bundle?.enhance(area, setup, changed) ?? editor;
}
const line = /^#L(\d+)$/.exec(location.hash)?.[1];
if (line) editor.goTo(Number(line));
previewing = previewing.then(showPreview);
await previewing;
form.dataset.ready = "";
