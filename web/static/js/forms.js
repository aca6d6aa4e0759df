// Sends forms without leaving the page, so that no refusal, outage or expired sign-in loses input.
// The center answers with JSON that says where to go next, or with markup for the form's result box.

import { find, message, parse, toast } from "./dom.js";

/** @typedef {{ location: string, notice: string }} Redirect */

/** Forms with input that the center has not taken. @type {Set<HTMLFormElement>} */
export const unsaved = new Set();

/** @type {WeakSet<HTMLFormElement>} */
const sending = new WeakSet();

/** Forms with input that came after they were last sent. @type {WeakSet<HTMLFormElement>} */
const editedSince = new WeakSet();

/**
 * @param {string} url
 * @param {FormData} body
 */
export function post(url, body) {
  return fetch(url, { method: "POST", body, headers: { "X-Console": "form" } });
}

/**
 * Asks for a new sign-in over the page.
 * @returns {Promise<boolean>} whether the user signed in
 */
export function signInAgain() {
  const dialog = find("#sign-in-again", HTMLDialogElement);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "signed-in"), { once: true });
  });
}

/**
 * Sends a form and shows or follows the answer.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 * @returns {Promise<Response | undefined>} nothing when there was no answer
 */
export async function submit(form, submitter) {
  if (sending.has(form)) return undefined;
  const result = form.querySelector(".form-result");
  const url = submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  const body = new FormData(form, submitter);
  sending.add(form);
  editedSince.delete(form);
  form.ariaBusy = "true";
  try {
    let response = await post(url, body);
    if (response.status === 401 && url !== "/signin" && (await signInAgain())) response = await post(url, body);
    if (response.headers.get("Content-Type") === "application/json") follow(form, await response.json());
    else if (response.headers.has("X-Console")) show(result, parse(await response.text()));
    else show(result, failure(`${response.status} ${response.statusText}`));
    return response;
  } catch {
    show(result, failure(message("unreachable")));
    return undefined;
  } finally {
    sending.delete(form);
    form.ariaBusy = null;
  }
}

/**
 * @param {Element | null} result
 * @param {Element} content
 */
function show(result, content) {
  if (!result) {
    toast(content.textContent);
    return;
  }
  result.replaceChildren(...content.childNodes);
  result.scrollIntoView({ block: "nearest" });
}

/** @param {string} text */
function failure(text) {
  const body = parse(`<p class="notice bad" role="alert"></p>`);
  body.firstElementChild?.append(text);
  return body;
}

/**
 * @param {HTMLFormElement} form
 * @param {Redirect} redirect
 */
function follow(form, redirect) {
  const again = form.closest("#sign-in-again");
  if (again instanceof HTMLDialogElement) {
    form.reset();
    again.close("signed-in");
    document.dispatchEvent(new Event("signed-in"));
    return;
  }
  if (!editedSince.has(form)) unsaved.delete(form);
  sessionStorage.setItem("notice", redirect.notice);
  if (redirect.location) location.assign(redirect.location);
  else location.reload();
}

export function enhanceForms() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !(form instanceof HTMLFormElement) || form.getAttribute("method") !== "post") return;
    event.preventDefault();
    const question = event.submitter?.dataset.confirm;
    if (!question || confirm(question)) void submit(form, event.submitter);
  });
  document.addEventListener("input", ({ target }) => {
    const form = target instanceof Element ? target.closest("form") : null;
    if (!form?.hasAttribute("data-guard")) return;
    unsaved.add(form);
    editedSince.add(form);
  });
  addEventListener("beforeunload", (event) => {
    if (unsaved.size > 0) event.preventDefault();
  });
  const notice = sessionStorage.getItem("notice");
  sessionStorage.removeItem("notice");
  if (notice) toast(notice);
}
