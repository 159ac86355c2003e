// The shell: it shows one view at a time, and has it drawn again when its part of the log moves.
//
// A view is { name, element, refresh() }, and may have enter(), leave() and notice().

import { charactersView } from "./characters/view.js";
import { coalesced, objection, on, session } from "./daemon.js";
import { fill, html, icon, iconButton, set } from "./dom.js";
import { faceView } from "./face/view.js";
import { isPast, moveTo, onMove, scrubber, step } from "./moment.js";
import { nowPlaying } from "./music/deck.js";
import { musicView } from "./music/view.js";
import { patchesView } from "./patches/view.js";
import { timelineView } from "./timeline/view.js";
import { act, complain, toast, undo } from "./toasts.js";

const $ = (selector) => document.querySelector(selector);
const views = [timelineView(), charactersView(), musicView(), patchesView(), faceView()];
let current;

for (const [index, view] of views.entries()) {
  view.title = view.name[0].toUpperCase() + view.name.slice(1);
  view.link = html(
    `a.tone-${view.name}`,
    { href: `#${view.name}`, "aria-keyshortcuts": index + 1 },
    icon(view.name),
    html("span", view.title),
  );
  view.redraw = coalesced(() => view.refresh().catch(complain));
  view.element.classList.add("view", view.name, `tone-${view.name}`);
  set(view.element, { hidden: true, "aria-label": view.title });
}

function route() {
  const next = views.find((view) => `#${view.name}` === location.hash) ?? views[0];
  if (next === current) return;
  current?.leave?.();
  current = next;
  for (const view of views) {
    view.element.hidden = view !== current;
    set(view.link, { "aria-current": view === current && "page" });
  }
  current.link.classList.remove("has-news");
  document.title = `${current.title} · Backline`;
  current.enter?.();
  current.redraw();
}

function announce({ client, session: theirs, tool, line, domains, changes, command_id }) {
  const isReversal = tool === "undo" || tool === "redo";
  const who = { [session]: "You", outside: "An edit outside Backline" }[theirs] ?? client;
  toast({
    key: theirs,
    title: isReversal ? `${who} ${tool === "undo" ? "undid" : "redid"} a change` : who,
    text: line,
    tone: domains[0],
    action: changes &&
      !isReversal && { label: "Undo", run: () => undo({ command_id, session: theirs }) },
  });
}

on("notice", (notice) => {
  if (notice.domains.includes(current.name) && !isPast()) current.redraw();
  current.notice?.(notice);
  for (const view of views) {
    if (view !== current && notice.domains.includes(view.name)) view.link.classList.add("has-news");
  }
  announce(notice);
});

const lamp = html("span.lamp", { role: "status" }, "Connecting");
const outage = html("div.banner", { role: "alert", hidden: true });

on("connected", (hello) => {
  $("#workspace").textContent = hello.workspace;
  set(lamp, { "data-state": "live" }).textContent = "Live";
  outage.hidden = true;
  current.redraw();
});

on("disconnected", async () => {
  set(lamp, { "data-state": "lost" }).textContent = "Offline";
  const refused = await objection();
  const state = refused?.message ?? "away";
  if (lamp.dataset.state === "live" || (!outage.hidden && outage.dataset.state === state)) return;
  set(outage, { hidden: false, "data-state": state });
  if (refused?.needsToken) fill(outage, tokenForm());
  else
    fill(
      outage,
      refused?.message ?? [
        "The daemon is not running. This page will reconnect after ",
        html("code", "backline start"),
        ".",
      ],
    );
});

function tokenForm() {
  const field = html("input", {
    type: "password",
    required: true,
    pattern: "[!-~]+",
    "aria-label": "Token",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    localStorage.token = field.value;
    location.reload();
  };
  const advice = localStorage.token
    ? "That token is not this daemon's."
    : "This daemon needs its token.";
  return html("form", { onsubmit }, advice, field, html("button.primary", "Connect"));
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.theme || system) === "dark" ? "light" : "dark";
  // Choosing what the system shows means following it again.
  document.documentElement.style.colorScheme = localStorage.theme = next === system ? "" : next;
}

// In the past, what a bare undo would take back is not on screen.
const reverse = (tool) =>
  isPast() ? complain(new Error(`Go back to now before you ${tool}.`)) : act(tool);

const KEYS = {
  "[": () => step(-1),
  "]": () => step(1),
  Escape: () => moveTo(null),
  "/": () => current.element.querySelector("[type=search]")?.focus(),
  ...Object.fromEntries(views.map((view, index) => [index + 1, () => view.link.click()])),
};

addEventListener("keydown", (event) => {
  if (
    event.defaultPrevented ||
    event.target.matches("input:not([type=range], [type=checkbox]), select")
  )
    return;
  const isCommand = event.metaKey || (event.ctrlKey && !event.altKey);
  const isUndo = isCommand && event.key.toLowerCase() === "z" && !event.repeat;
  const run = isUndo
    ? () => reverse(event.shiftKey ? "redo" : "undo")
    : !isCommand && KEYS[event.key];
  if (!run) return;
  event.preventDefault();
  run();
});

document.documentElement.style.colorScheme = localStorage.theme ?? "";
fill(
  $("nav"),
  views.map((view) => view.link),
);
fill(
  $("main"),
  views.map((view) => view.element),
);
fill($("footer"), scrubber());
fill(
  $("#tools"),
  nowPlaying(),
  iconButton("undo", "Undo the last change", () => reverse("undo")),
  iconButton("redo", "Redo", () => reverse("redo")),
  iconButton("theme", "Switch between dark and light", switchTheme),
  lamp,
);
$("#banners").append(outage);
onMove(() => current.redraw());
addEventListener("hashchange", route);
route();
