// Short-lived messages: who changed what, and what was refused.

import { write } from "./daemon.js";
import { button, fill, html } from "./dom.js";

const SHOWN_MS = 6000;
const MOST = 3;
const shown = new Map();

/** A toast with the same `key` as one on screen takes its place, so a busy agent makes only one. */
export function toast({ key = Symbol(), title, text, tone = "plain", action }) {
  const entry = shown.get(key) ?? { element: html("div") };
  const dismiss = () => {
    clearTimeout(entry.timer);
    entry.element.remove();
    shown.delete(key);
  };
  const expire = () => {
    if (entry.element.matches(":hover, :focus-within")) entry.timer = setTimeout(expire, 1000);
    else dismiss();
  };
  // What is under the pointer must not change just as its button is pressed.
  if (entry.element.matches(":hover")) return toast({ title, text, tone, action });
  clearTimeout(entry.timer);
  Object.assign(entry, { dismiss, timer: setTimeout(expire, SHOWN_MS) });
  entry.element.className = `toast tone-${tone}`;
  fill(
    entry.element,
    html("div", html("b", title), html("p", text)),
    action &&
      button(action.label, () => {
        dismiss();
        action.run();
      }),
  );
  if (!shown.has(key)) document.querySelector("#toasts").append(entry.element);
  shown.set(key, entry);
  if (shown.size > MOST)
    [...shown.values()].find(({ element }) => !element.matches(":hover")).dismiss();
}

export const complain = (error) =>
  toast({ key: error.message, title: "That did not work", text: error.message, tone: "bad" });

/** Undo one call. Files made outside, such as a whole project on first sight, are asked about. */
export function undo({ command_id, session }) {
  const question =
    "This change was made to your files outside Backline. Undoing it deletes any files that " +
    "it brought in, and puts the others back as they were. Redo brings it back.\n\nUndo it?";
  if (session !== "outside" || confirm(question)) return act("undo", { command_id });
}

/** Make a write for the user, and tell them if it was refused or fell short. Null if refused. */
export async function act(tool, args = {}) {
  try {
    const reply = await write(tool, args);
    if (reply.files_error)
      toast({ title: "Not in your files", text: reply.files_error, tone: "bad" });
    return reply;
  } catch (error) {
    complain(error);
    return null;
  }
}
