// Music: the songs, a search of the clips, and the script of whichever is chosen.

import { coalesced } from "../daemon.js";
import { button, emptyState, fill, html, icon, set } from "../dom.js";
import { moment, nullIfMissing, readAll } from "../moment.js";
import { complain } from "../toasts.js";
import { bounce, deck, isSame, play, readPiece, stop } from "./deck.js";
import { clipFinder } from "./finder.js";
import { ScriptPane, drawWave } from "./script.js";

const MOST_FACTS = 6;
const BOUNCE_CYCLES = [4, 8, 16, 32, 64, 128];

const isSounding = (piece) => isSame(deck.piece, piece) && deck.status !== "failed";

export function musicView() {
  const [songList, clipList] = [html("ul.songs"), html("ul.clips")];
  const finder = clipFinder(drawLists);
  const pane = new ScriptPane();
  const [transport, about, problem] = [
    html("div.bar"),
    html("div.bar.about"),
    html("p.problem", { role: "status" }),
  ];
  const [scope, counter] = [html("canvas", { "aria-hidden": true }), html("span.soft")];
  const monitor = html("div.monitor", scope, counter);
  const cycles = html(
    "select",
    { "aria-label": "Length of the bounce" },
    BOUNCE_CYCLES.map((count) =>
      html("option", { value: count, selected: count === 8 }, `${count} cycles`),
    ),
  );
  const bouncer = button([icon("download"), "Bounce WAV"], bounceShown);
  const sheet = html(
    "div.card.piece",
    { hidden: true },
    transport,
    about,
    pane.element,
    problem,
    monitor,
  );
  const invitation = html(
    "div.card",
    { hidden: true },
    emptyState(
      "music",
      "No songs yet",
      "Choose a clip to hear it, or ask your agent:",
      "Write a slow dub techno loop in A minor, and play it.",
    ),
  );
  let songs = [];
  let chosen = null;
  let piece = null;

  const refreshSongs = coalesced(async () => {
    const { pieces } = await readAll("list_pieces", { kind: "song" }, "pieces");
    songs = pieces.map(({ id, name, tempo }) => ({
      kind: "song",
      id,
      name,
      note: tempo && `${tempo} BPM`,
    }));
    drawLists();
    await showPiece();
  });

  const showPiece = coalesced(async () => {
    const attempt = (wanted) => wanted && readPiece(wanted, moment.position).catch(nullIfMissing);
    const found = (await attempt(chosen)) ?? (await attempt(songs[0]));
    // An agent's edit must not turn the page to whichever song now sorts first.
    chosen ??= found;
    sheet.hidden = !found;
    invitation.hidden = Boolean(found);
    if (found) pane.show(found.script, isSame(found, piece));
    piece = found;
    drawPiece();
    drawLists();
  });

  function choose(item) {
    chosen = item;
    return showPiece().catch(complain);
  }

  function drawLists() {
    const entry = (item) =>
      html(
        "li",
        html(
          "button.pick",
          {
            "aria-current": isSame(item, piece) && "true",
            "data-key": `${item.kind} ${item.id}`,
            onclick: () => choose(item),
            ondblclick: () => choose(item).then(() => piece && play(piece)),
          },
          html("span.grow.clipped", item.name),
          isSounding(item) && icon("play"),
          html("span.soft", item.note),
        ),
      );
    const list = (element, items, otherwise) => {
      // Left alone unless it differs, so that both clicks of a double click meet the same button.
      const look = JSON.stringify([otherwise, items, items.map(isSounding)]);
      if (element.look !== look)
        fill(element, items.length ? items.map(entry) : html("li.soft", otherwise));
      element.look = look;
      items.forEach((item, index) =>
        set(element.children[index].firstChild, { "aria-current": isSame(item, piece) && "true" }),
      );
    };
    list(songList, songs, "None yet");
    list(clipList, finder.clips, finder.whyNone);
  }

  function drawPiece() {
    if (!piece) return;
    const isOn = isSounding(piece);
    const label = !isOn ? "Play" : deck.status === "loading" ? "Loading" : "Stop";
    const toggle = button(
      [icon(isOn ? "stop" : "play"), label],
      () => (isOn ? stop() : play(piece)),
      "primary",
    );
    set(toggle, { "data-key": "transport", disabled: !isOn && !piece.script.trim() });
    fill(
      transport,
      toggle,
      html("h2.grow.clipped", piece.name),
      html("div.bar", set(cycles, { "data-key": "cycles" }), bouncer),
    );
    const facts = [...new Set(piece.facts.filter(Boolean))].slice(0, MOST_FACTS);
    fill(
      about,
      piece.draft && html("span.tag.tone-bad", "unchecked draft"),
      facts.map((fact) => html("span.tag", fact)),
      piece.description && html("span.soft", piece.description),
    );
    problem.textContent = isSame(deck.piece, piece) ? deck.problem : "";
    monitor.hidden = !isOn;
    if (!isOn) pane.light([]);
  }

  async function bounceShown() {
    bouncer.disabled = true;
    bouncer.lastChild.textContent = "Bouncing…";
    await bounce(piece, Number(cycles.value)).catch(complain);
    bouncer.disabled = false;
    bouncer.lastChild.textContent = "Bounce WAV";
  }

  deck.addEventListener("change", () => {
    if (deck.status === "loading" && !isSame(deck.piece, piece)) choose(deck.piece);
    drawPiece();
    drawLists();
  });
  deck.addEventListener("pulse", ({ detail: { cycle, wave, places } }) => {
    if (!scope.clientWidth) return;
    pane.light(deck.piece.script === pane.script ? places : []);
    drawWave(scope, wave);
    counter.textContent = `cycle ${Math.max(Math.floor(cycle), 0) + 1}`;
  });

  return {
    name: "music",
    element: html(
      "section",
      html(
        "aside.card.library",
        html("h3", "Songs"),
        songList,
        finder.controls,
        html("div.found", clipList, finder.more),
      ),
      sheet,
      invitation,
    ),
    refresh() {
      // A search can be slow, and the song on screen should not wait for it.
      finder.refresh();
      return refreshSongs();
    },
  };
}
