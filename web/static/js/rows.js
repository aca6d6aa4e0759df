// Adds and removes the rows of a form, such as a strategy's stages.

import { find, onClick } from "./dom.js";

export function enhanceRows() {
  onClick("[data-add-row]", (button) => {
    const editor = button.closest("[data-rows]");
    if (!editor) return;
    const rows = find("ol", HTMLOListElement, editor);
    rows.append(find("template", HTMLTemplateElement, editor).content.cloneNode(true));
    find("li:last-child select", HTMLSelectElement, rows).focus();
  });
  onClick("[data-remove-row]", (button) => {
    const editor = button.closest("[data-rows]");
    button.closest("li")?.remove();
    if (editor) find("[data-add-row]", HTMLButtonElement, editor).focus();
  });
}
