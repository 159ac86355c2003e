// Characters: the frame data table, the chosen move's boxes, and the cancel graph.

import { coalesced } from "../daemon.js";
import { button, choices, counted, emptyState, fill, html } from "../dom.js";
import { isPast, nullIfMissing, read, readAll } from "../moment.js";
import { complain } from "../toasts.js";
import { moveCard } from "./boxes.js";
import { MOST_MOVES, cancelGraph, readCancels } from "./cancels.js";
import { Drafts, asText } from "./drafts.js";
import { FrameTable } from "./table.js";

const MOST_TABS = 6;

export function charactersView() {
  const drafts = new Drafts(onDraft);
  const table = new FrameTable(drafts, select);
  const card = moveCard();
  const [bar, questions, graph] = [
    html("div.bar"),
    html("div.questions", { role: "alert" }),
    html("div.scroll"),
  ];
  const advice = html(
    "p.empty.soft",
    "No moves yet. Ask your agent to add some, or to import a spreadsheet.",
  );
  const empty = emptyState(
    "characters",
    "No characters here",
    "Open a Framesmith project as the workspace, or ask your agent:",
    "Create a rushdown character with a jab, a sweep and a fireball.",
  );
  empty.hidden = true;
  let shown = { character: null, moves: [], roster: [] };
  let chosen = sessionStorage.character;
  let selected = null;
  let cancels = { key: null, graph: new Map() };
  let lastEditor = "Someone";
  let asked = "";

  const selectedRow = () => shown.moves.find((move) => move.id === selected) ?? shown.moves[0];

  const refresh = coalesced(async () => {
    const readMoves = (id) =>
      readAll("get_frame_data_table", { character_id: id }, "moves").catch(nullIfMissing);
    const wanted = chosen;
    const [{ characters: roster }, guess] = await Promise.all([
      readAll("list_characters", {}, "characters"),
      wanted && readMoves(wanted),
    ]);
    const character = (roster.find(({ id }) => id === wanted) ?? roster[0])?.id;
    const data = character && (character === wanted ? guess : await readMoves(character));
    if (!isPast() && chosen === wanted) chosen = character;
    shown = { moves: [], ...data, character, roster };
    empty.hidden = Boolean(character || (drafts.all().length && !isPast()));
    drawBar();
    drawTable();
    drawMove();
    drawGraph();
  });

  function drawBar() {
    const { roster, character, moves, unparsed_files: unparsed = [] } = shown;
    const choose = (id) => {
      sessionStorage.character = chosen = id;
      refresh().catch(complain);
    };
    const options = roster.map(({ id, name }) => [id, name || id]);
    const menu = () =>
      html(
        "select",
        {
          "aria-label": "Character",
          "data-key": "roster",
          onchange: ({ target }) => choose(target.value),
        },
        options.map(([value, text]) =>
          html("option", { value, selected: value === character }, text),
        ),
      );
    const facts = [
      roster.find(({ id }) => id === character)?.archetype,
      counted(moves.length, "move"),
    ];
    fill(
      bar,
      roster.length > MOST_TABS ? menu() : choices("Character", options, character, choose),
      html("span.soft.grow", facts.filter(Boolean).join(" · ")),
      html("span.soft.hint", isPast() ? "As it stood then" : "Type in a cell, then Enter"),
      unparsed.map(({ message }) => html("p.bad.unparsed", message)),
    );
  }

  function drawTable() {
    advice.hidden = shown.moves.length > 0;
    table.show(shown.character, shown.moves, selectedRow()?.id);
    const open = isPast() ? [] : drafts.all().map(question).filter(Boolean);
    // Drawn again only when it differs, or a button could be replaced in the middle of a click.
    const words = open.map((element) => element.textContent).join();
    if (words === asked) return;
    asked = words;
    fill(questions, open);
    table.element.querySelector("input:focus")?.scrollIntoView({ block: "nearest" });
  }

  function question(draft) {
    const { character, move, field, text, base, problem } = draft;
    const ask = (words, ...answers) =>
      html("div.question", html("p.grow", html("b", `${move} ${field}: `), words), answers);
    const discard = (label) => button(label, () => drafts.discard(draft));
    const row = character === shown.character && shown.moves.find(({ id }) => id === move);
    if (row === undefined || !shown.roster.some(({ id }) => id === character)) {
      return ask(
        `this move of ${character} no longer exists. You had typed “${text}”.`,
        discard("Discard"),
      );
    }
    if (row && drafts.clashes(draft, row[field])) {
      const words = `${lastEditor} changed it from “${base}” to “${asText(row[field])}” while you were typing “${text}”.`;
      return ask(
        words,
        button("Keep mine", () => drafts.overrule(draft, row[field]), "primary"),
        discard("Take theirs"),
      );
    }
    return (
      problem &&
      ask(
        `“${text}” was not saved. ${problem}`,
        button("Try again", () => drafts.save(draft)),
        discard("Discard"),
      )
    );
  }

  function onDraft(saved) {
    if (saved?.character === shown.character && !isPast()) {
      shown.moves = shown.moves.map((move) =>
        move.id === saved.row.id ? { ...move, ...saved.row } : move,
      );
    }
    drawTable();
  }

  function select(id) {
    if (id === selected) return;
    selected = id;
    drawTable();
    drawMove();
    drawGraph();
  }

  const drawMove = coalesced(async () => {
    const [row, { character }] = [selectedRow(), shown];
    const move =
      row &&
      (await read("get_move", { character_id: character, move_input: row.id }).catch(
        nullIfMissing,
      ));
    card.element.hidden = !move;
    if (move) card.show(character, row, move);
  });

  const drawGraph = coalesced(async () => {
    const { character, moves, revision } = shown;
    const ids = moves.length > MOST_MOVES ? [selectedRow().id] : moves.map(({ id }) => id);
    const key = JSON.stringify([character, revision, ids]);
    const found = key !== cancels.key && (await readCancels(character, ids).catch(nullIfMissing));
    if (found) cancels = { key, graph: found };
    fill(graph, cancelGraph(cancels.graph, selectedRow()?.id, select, moves.length <= MOST_MOVES));
  });

  return {
    name: "characters",
    element: html(
      "section",
      empty,
      html("div.card.data", bar, html("div.scroll", table.element, advice), questions),
      html(
        "div.card.cancels",
        html(
          "div.bar",
          html("h2.grow", "Cancels"),
          html("span.soft", "Choose a move to trace its routes"),
        ),
        graph,
      ),
      card.element,
    ),
    refresh,
    notice({ client, session, domains }) {
      if (domains.includes("characters"))
        lastEditor = session === "outside" ? "An edit outside Backline" : client;
    },
  };
}
