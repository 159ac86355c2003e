// The moment that every view shows: the present, or a position in the log.

import { Refusal, call, coalesced, on } from "./daemon.js";
import { fill, html, iconButton } from "./dom.js";

export const moment = { position: null, head: 0 };
const listeners = [];

export const isPast = () => moment.position !== null;
export const onMove = (listener) => listeners.push(listener);

/** The end of the log, or null, is the present. */
export function moveTo(position) {
  const next = position === null || position >= moment.head ? null : Math.max(position, 0);
  if (next === moment.position) return;
  moment.position = next;
  for (const listener of listeners) listener();
}

export const step = (by) => moveTo((moment.position ?? moment.head) + by);

/** A pure read's answer at a position, by default the one shown. */
export async function read(tool, args = {}, position = moment.position) {
  const { reply, error } = await call("as_of", { read: tool, arguments: args, position });
  if (error) throw new Refusal(error);
  return reply;
}

/** Every page of a read, with `key` (a list or a text) joined up. */
export async function readAll(tool, args, key, position = moment.position) {
  const whole = await read(tool, args, position);
  for (let cursor = whole.next_cursor; cursor;) {
    const page = await read(tool, { ...args, cursor }, position);
    whole[key] = whole[key].concat(page[key]);
    cursor = page.next_cursor;
  }
  return whole;
}

export function nullIfMissing(error) {
  if (error.code !== "not_found") throw error;
  return null;
}

export function scrubber() {
  const slider = html("input", {
    type: "range",
    min: 0,
    max: 0,
    "aria-label": "Position in history",
  });
  slider.addEventListener("input", () => moveTo(slider.valueAsNumber));
  const marks = html("div.marks");
  const caption = html("p.caption");
  const now = html("button.now", { onclick: () => moveTo(null) });
  let checkpoints = [];

  function draw() {
    const { position, head } = moment;
    Object.assign(slider, { max: head || 1, value: position ?? (head || 1), disabled: !head });
    slider.style.setProperty("--played", (position ?? (head || 1)) / (head || 1));
    document.body.classList.toggle("past", isPast());
    now.textContent = isPast() ? "Back to now" : "Now";
    now.disabled = !isPast();
    if (!isPast())
      caption.textContent = head ? "Drag back to see any view as it stood" : "No changes yet";
    fill(
      marks,
      checkpoints.map(({ name, position: at }) => {
        const title = `Checkpoint ${name}`;
        return html("button", {
          title,
          "aria-label": title,
          "data-key": name,
          "--at": at / head,
          onclick: () => moveTo(at),
        });
      }),
    );
  }

  const describe = coalesced(async () => {
    const { position, head } = moment;
    if (position === null) return;
    const asked = { since: Math.max(position - 1, 0), until: position, outcome: "ok", limit: 1 };
    const [entry] = position ? (await call("get_history", asked)).entries : [];
    if (!isPast()) return;
    const when =
      entry && new Date(entry.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const place = `${position.toLocaleString("en")} of ${head.toLocaleString("en")}`;
    fill(
      caption,
      html("b", place),
      entry ? ` ${when} · ${entry.line}` : " Before anything happened",
    );
  });

  const findCheckpoints = coalesced(async () => {
    ({ checkpoints } = await read("list_checkpoints", {}, null));
    draw();
  });

  on("connected", ({ position }) => {
    moment.head = position;
    moveTo(moment.position);
    findCheckpoints();
  });
  on("notice", ({ position, domains }) => {
    moment.head = Math.max(moment.head, position);
    draw();
    if (domains.includes("history")) findCheckpoints();
  });
  onMove(draw);
  onMove(describe);
  return [
    iconButton("back", "One change earlier", () => step(-1)),
    iconButton("forward", "One change later", () => step(1)),
    html("div.track", marks, slider),
    caption,
    now,
  ];
}
