// Music: the songs, a search of the clips, and the script of whichever is chosen.

import { call, coalesced } from "../daemon.js";
import { button, emptyState, fill, html, icon, set } from "../dom.js";
import { isPast, moment, nullIfMissing, readAll } from "../moment.js";
import { complain } from "../toasts.js";
import { bounce, deck, isSame, play, readPiece, stop } from "./deck.js";
import { ScriptPane, drawWave } from "./script.js";

const CLIPS_SHOWN = 60;
const MOST_FACTS = 6;
const BOUNCE_CYCLES = [4, 8, 16, 32, 64, 128];

const saved = async (kind) => (await readAll("list_pieces", { kind }, "pieces")).pieces;
const isSounding = (piece) => isSame(deck.piece, piece) && deck.status !== "failed";

export function musicView() {
  const [songList, clipList] = [html("ul.songs"), html("ul.clips")];
  const query = html("input.grow", {
    type: "search",
    maxlength: 200,
    placeholder: "Search clips",
    "aria-label": "Search clips",
  });
  const clipHeading = html("h3", "Clips");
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
  let clips = [];
  let chosen = null;
  let piece = null;
  let byMeaning = false;

  const refreshSongs = coalesced(async () => {
    songs = (await saved("song")).map(({ id, name, tempo }) => ({
      kind: "song",
      id,
      name,
      note: tempo && `${tempo} BPM`,
    }));
    drawLists();
    await showPiece();
  });

  const search = coalesced(async () => {
    const words = query.value.trim();
    const asked = {
      query: words || null,
      mode: byMeaning ? "auto" : "lexical",
      limit: CLIPS_SHOWN,
    };
    const isNamed = ({ name }) => name.toLowerCase().includes(words.toLowerCase());
    const { clips: found, total = found.length } = isPast()
      ? { clips: (await saved("clip")).filter(isNamed) }
      : await call("search_clips", asked);
    clips = found.slice(0, CLIPS_SHOWN).map(({ id, name, starter }) => ({
      kind: "clip",
      id,
      name,
      note: starter === false && "yours",
    }));
    clipHeading.textContent =
      total > clips.length ? `Clips · ${clips.length} of ${total}` : "Clips";
    drawLists();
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
    list(
      clipList,
      clips,
      isPast()
        ? "None of your own at this point"
        : "None with those words. Enter searches by meaning.",
    );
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

  function find(event) {
    event.preventDefault();
    byMeaning = event.type === "submit";
    search().catch(complain);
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
        clipHeading,
        html("form.bar", { oninput: find, onsubmit: find }, query),
        clipList,
      ),
      sheet,
      invitation,
    ),
    refresh() {
      // A search can be slow, and the song on screen should not wait for it.
      search().catch(complain);
      return refreshSongs();
    },
  };
}
