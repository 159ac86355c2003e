// Patches: a device as Max would show it, and what Max does not have yet.

import { call, coalesced } from "../daemon.js";
import { button, choices, counted, emptyState, fill, html, icon, iconButton, set } from "../dom.js";
import { isPast, read } from "../moment.js";
import { complain } from "../toasts.js";
import { MARGIN, drawPatch } from "./drawing.js";

// Max comes and goes, and catches up, without anything entering the log.
const LOOK_AGAIN_MS = 1500;
const MOST_TABS = 5;
const LARGEST_FIT = 1.8;
const SMALLEST_FIT = 0.4;
const VIEWS = [
  ["patching", "Patching"],
  ["presentation", "Presentation"],
];

export function patchesView() {
  const [bar, canvas, link] = [
    html("div.bar"),
    html("div.canvas", { tabindex: 0, "aria-label": "Patch" }),
    html("div.bar.link"),
  ];
  const empty = emptyState(
    "patches",
    "No devices here",
    "Put a .maxpat in patches/, or ask your agent:",
    "Build a Max for Live tremolo with rate and depth dials.",
  );
  empty.hidden = true;
  let chosen = { device: null, path: [] };
  let view = "patching";
  let zoom = 1;
  let patch = null;
  let seen = new Map();
  let timer;

  /** The chosen patcher, or failing that its device, or failing that any device. */
  async function fetchPatch() {
    const ask = isPast() ? read : call;
    const { devices } = await read("get_patch_drawing");
    const deviceName = devices.includes(chosen.device) ? chosen.device : devices[0];
    if (!deviceName) return null;
    const subpatcher = deviceName === chosen.device ? chosen.path.at(-1) : null;
    if (!isPast()) chosen.device = deviceName;
    return ask("get_patch_drawing", { deviceName, subpatcher }).catch((error) => {
      if (!subpatcher) throw error;
      chosen.path = [];
      return ask("get_patch_drawing", { deviceName });
    });
  }

  const refresh = coalesced(async () => {
    const found = await fetchPatch();
    if (found && !found.device) return;
    empty.hidden = Boolean(found);
    if (JSON.stringify(found) === JSON.stringify(patch)) return;
    patch = found;
    if (patch) draw();
  });

  function go(device, path) {
    chosen = { device, path };
    zoom = 1;
    refresh().catch(complain);
  }

  function drawBar() {
    const { devices, device, subpatcher } = patch;
    const menu = () =>
      html(
        "select",
        {
          "aria-label": "Device",
          "data-key": "device",
          onchange: ({ target }) => go(target.value, []),
        },
        devices.map((name) => html("option", { value: name, selected: name === device }, name)),
      );
    const magnify = (by) => () => {
      zoom = by ? Math.min(Math.max(zoom * by, 0.25), 8) : 1;
      fit();
    };
    const switchView = (next) => {
      view = next;
      draw();
    };
    fill(
      bar,
      devices.length > MOST_TABS
        ? menu()
        : choices(
            "Device",
            devices.map((name) => [name, name]),
            device,
            (name) => go(name, []),
          ),
      subpatcher &&
        button([icon("back"), `Leave ${subpatcher}`], () => go(device, chosen.path.slice(0, -1))),
      html("span.grow"),
      choices("View", VIEWS, view, switchView),
      html(
        "div",
        iconButton("minus", "Zoom out", magnify(0.8)),
        iconButton("plus", "Zoom in", magnify(1.25)),
        iconButton("expand", "Fit", magnify(0)),
      ),
    );
  }

  function drawLink() {
    const {
      max,
      pending,
      [view]: { boxes, cords },
    } = patch;
    const state = !max
      ? "As it stood then"
      : !max.connected
        ? "Max is not connected"
        : max.bridge === "original"
          ? "Max is connected through the original daemon, which does not say what it has"
          : pending
            ? "Max is connected"
            : "Max has all of this device";
    fill(
      link,
      html("span.lamp", { "data-state": max?.connected && "live" }),
      html("b", state),
      pending > 0 && html("span.tag.tone-history", `${pending} pending`),
      html("span.soft.grow.clipped", { title: max?.reason }, max?.reason),
      html("span.soft", `${counted(boxes.length, "object")} · ${counted(cords.length, "cord")}`),
    );
    // With Max away everything is pending, which the line above says better than marks would.
    set(canvas, { "data-marked": Boolean(max?.connected && max.bridge !== "original") });
  }

  function draw() {
    drawBar();
    drawLink();
    const { boxes } = patch[view];
    const advice =
      view === "patching"
        ? "This patcher has no objects yet."
        : "Nothing is in the presentation. Ask your agent to lay out the controls.";
    fill(
      canvas,
      boxes.length
        ? drawPatch(patch[view], (id) => go(patch.device, [...chosen.path, id]))
        : html("p.empty.soft", advice),
    );
    fit();
    const place = JSON.stringify([patch.device, patch.subpatcher, view]);
    const looks = new Map(boxes.map(({ id, label, rect }) => [id, `${label} ${rect}`]));
    for (const box of seen.place === place ? canvas.querySelectorAll(".box") : []) {
      box.classList.toggle("fresh", seen.get(box.dataset.id) !== looks.get(box.dataset.id));
    }
    seen = Object.assign(looks, { place });
  }

  function fit() {
    const drawing = canvas.querySelector(".patch");
    if (!drawing || !patch) return;
    const [width, height] = patch[view].bounds.slice(2).map((side) => side + 2 * MARGIN);
    const fitting = Math.min(
      (canvas.offsetWidth - 2) / width,
      (canvas.offsetHeight - 2) / height,
      LARGEST_FIT,
    );
    const scale = Math.max(fitting, SMALLEST_FIT) * zoom;
    set(drawing, { width: width * scale, height: height * scale });
  }
  new ResizeObserver(fit).observe(canvas, { box: "border-box" });

  return {
    name: "patches",
    element: html("section", empty, html("div.card", bar, canvas, link)),
    refresh,
    enter: () =>
      (timer = setInterval(
        () => !isPast() && !document.hidden && refresh().catch(complain),
        LOOK_AGAIN_MS,
      )),
    leave: () => clearInterval(timer),
  };
}
