// A show's routes and cues, with what has come of each in the run that is given.

import { html } from "../dom.js";
import { forPeople } from "../wording.js";

const COUNTS = ["sent", "late", "dropped"];

const table = (title, headings, rows) => [
  html("h3", title),
  rows.length
    ? html(
        "div.scroll",
        html(
          "table",
          { "aria-label": title },
          html(
            "thead",
            html(
              "tr",
              headings.map((heading) => html("th", { scope: "col" }, heading)),
            ),
          ),
          html("tbody", rows),
        ),
      )
    : html("p.soft", "None yet"),
];

// A file that was edited by hand can hold anything, and `problems` says what is wrong with it.
const objectsIn = (list) => (Array.isArray(list) ? list.map((item) => Object(item)) : []);
const count = (title, number) =>
  html("td.count", { "data-title": title }, number?.toLocaleString("en") ?? "–");

/** The kind, and the address with which the daemon's own label goes on. */
function targetOf(route) {
  if (route.osc) return ["OSC", route.osc];
  if (route.midi) return ["MIDI", route.midi];
  if (route.gesture) return ["Face", route.gesture];
  return ["Max", `${route.deviceName} ${route.id}`];
}

const detailsOf = ({ channel, cc, control, clock, latency_ms: early }) =>
  [
    channel && `channel ${channel}`,
    cc != null && `CC ${cc}`,
    control,
    clock && "clock",
    early && `${Math.abs(early)} ms ${early > 0 ? "early" : "late"}`,
  ].filter(Boolean);

function health(counts, isPlaying) {
  const problem = forPeople(counts?.problem);
  const state = problem ? "lost" : isPlaying && counts && "live";
  const words = problem || (state ? "Sending" : counts && "Stopped");
  return html("td.health", words && html("span.lamp", { "data-state": state }, words));
}

export function routesTable(show, run) {
  const rows = objectsIn(show.routes).map((route, index) => {
    const [kind, address] = targetOf(route);
    // After an edit that could not be played, the run has other routes than the file.
    const counts = [run?.routes[index]].find(
      (one) => one?.voice === (route.voice ?? null) && one.target.includes(address),
    );
    return html(
      "tr",
      html("th", { scope: "row" }, `${route.voice ?? ""}`),
      html(
        "td",
        html("span.tag", kind),
        html("code", ` ${address} `),
        html("span.soft", detailsOf(route).join(" · ")),
      ),
      COUNTS.map((key) => count(key, counts?.[key])),
      health(counts, run?.playing),
    );
  });
  const rest =
    show.unrouted?.length > 0 &&
    html(
      "tr",
      html("th", { scope: "row" }, show.unrouted.join(", ")),
      html("td", { colspan: COUNTS.length + 1 }, html("span.tag", "Console")),
      health(run?.console, run?.playing),
    );
  const headings = ["Voice", "Target", "Sent", "Late", "Dropped", "Health"];
  return table("Routes", headings, [...rows, rest].filter(Boolean));
}

export function cuesTable(show, run) {
  const rows = objectsIn(show.cues).map(({ at, tool, arguments: given }, index) => {
    const tally = [run?.cues[index]].find((one) => one && one.at === at && one.tool === tool);
    const said = Object.entries(given ?? {}).map(([key, it]) => `${key}: ${JSON.stringify(it)}`);
    return html(
      "tr",
      html("th", { scope: "row" }, typeof at === "number" ? `bar ${at}` : `${at}`),
      html("td", html("code", `${tool} `), html("span.soft", said.join(", "))),
      count("fired", tally?.fired),
      html("td.health.bad", forPeople(tally?.problem)),
    );
  });
  return table("Cues", ["At", "Does", "Fired", "Problem"], rows);
}
