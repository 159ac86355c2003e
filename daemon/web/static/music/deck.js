// What this page is playing. It carries on whichever view is shown, and the agent can drive it.

import { pause } from "../controls.js";
import { Socket, coalesced, on } from "../daemon.js";
import { html, icon, iconButton, refill, set } from "../dom.js";
import { NOW, ask, isPresent, nullIfMissing, onMove, read, readAll } from "../moment.js";
import { linkTo } from "../place.js";
import { browserName } from "../wording.js";
import { Sandbox } from "./sandbox.js";

const START_SECONDS = 25;
const PLAN_WAIT_MS = 500;
const RENDER_SECONDS = 7200;
const UNPLANNED = { begin: 0, end: 0, speed: 1, tempos: [] };
const STILL_PLAYING = "The last version that worked is still playing.";
const LOAD_FAILURE = /not found|could not (be )?load|decode/i;
const MOST_SOUNDS = 20;
const LONGEST_TEXT = 400;

/** `status` is idle, loading, needs_click, playing or failed. It announces "change" and "pulse". */
export const deck = Object.assign(new EventTarget(), {
  status: "idle",
  piece: null,
  problem: null,
  missing: [],
  heard: "",
});

const invitation = html("span");
const dock = html("div.banner.dock", { inert: true }, invitation);
const workshop = html("div.dock", { inert: true });
let sandbox = null;
let engine = null;
const questions = new Map();
let tickets = 0;
let turns = 0;
let cues = 0;
let lastBar = null;
let drawing = 0;
let isDisplay = false;

const brief = (text) => `${text}`.slice(0, LONGEST_TEXT).toWellFormed();
const soundsIn = (names) => (Array.isArray(names) ? names.slice(0, MOST_SOUNDS).map(brief) : []);
export const isSame = (one, other) =>
  Boolean(one && other) && one.kind === other.kind && one.id === other.id;
export const isSounding = (piece) => isSame(deck.piece, piece) && deck.status !== "failed";

/** A song or a clip, with its script. One from the past has a `position`, and takes no edits. */
export async function readPiece({ kind, id }, { position, proposal = null }) {
  const point = { position, proposal };
  if (kind === "clip") {
    const { name, code, description, draft, tags, metadata } = await read(
      "get_clip",
      { clip_id: id },
      point,
    );
    const facts = [
      metadata.tempo_range && `${[...new Set(metadata.tempo_range)].join("–")} BPM`,
      metadata.key,
      ...Object.values(tags).flat(),
    ];
    return { kind, id, ...point, name, script: code, description, draft, facts };
  }
  const {
    project_name: name,
    script,
    metadata,
    revision,
    warning,
  } = await readAll("get_song", { project: id, share_url: false }, "script", point);
  const facts = [
    metadata.tempo && `${metadata.tempo} BPM`,
    metadata.key,
    metadata.genre,
    ...metadata.tags,
  ];
  return {
    kind,
    id,
    ...point,
    name,
    script,
    revision,
    warning,
    description: metadata.description,
    draft: metadata.draft,
    facts,
  };
}

function report(answers) {
  const { status, piece, problem, missing } = deck;
  socket.send({
    type: "report",
    status,
    name: piece && brief(piece.name),
    problem,
    missing_sounds: missing,
    answers,
    proposal: piece?.proposal,
    is_display: isDisplay,
  });
}

export function serveAsDisplay(isOn) {
  isDisplay = isOn;
  report();
}

function become(changes) {
  Object.assign(deck, changes);
  dock.inert = deck.status !== "needs_click";
  invitation.textContent =
    deck.piece && `“${deck.piece.name}” is ready. The browser wants a click before it plays.`;
  deck.dispatchEvent(new Event("change"));
  report();
}

function fetchEngine() {
  if (engine) return engine.promise;
  const { promise } = (engine = Promise.withResolvers());
  promise.catch(() => (engine = null));
  if (!socket.send({ type: "engine" })) engine.reject(new Error("The daemon is not connected."));
  return promise;
}

function askDaemon(type, details) {
  const question = Promise.withResolvers();
  if (socket.send({ type, ticket: ++tickets, ...details })) questions.set(tickets, question);
  else question.reject(new Error("The daemon is not connected."));
  return question.promise;
}

export function newSandbox(parent, onMessage) {
  const sounds = Promise.all([fetchEngine(), askDaemon("sounds")]);
  const load = (url) => askDaemon("sample", { url: url.slice(0, 4000).toWellFormed() });
  return new Sandbox(parent, sounds.then(([bundle, own]) => ({ ...own, bundle })), load, onMessage);
}

/** The whole of a script is played if an edit took away the section or voice that was chosen. */
async function planFor({ script, selection }) {
  const { section, from_bar, to_bar } = selection ?? {};
  const plan = await askDaemon("plan", { script, selection }).catch(() => null);
  if (!plan && selection) return planFor({ script });
  const loops = Boolean(section || from_bar || to_bar);
  return { ...(plan ?? UNPLANNED), selection, loops, name: `${section ?? from_bar}` };
}

/** The daemon plays a song through to plan it, which only a loop or a solo needs before starting. */
function planToStartWith({ selection = {} }, planning) {
  const isWhole = Object.values(selection).flat().every((chosen) => !chosen);
  if (deck.status === "playing" || !isWhole) return planning;
  return Promise.race([planning, pause(PLAN_WAIT_MS).then(() => ({ ...UNPLANNED, isPending: true }))]);
}

function silences({ missing, unknown }) {
  const silent = soundsIn(missing);
  const why = soundsIn(unknown).length === silent.length
    ? "Strudel has no such sound, or the list of its pack could not be fetched"
    : "the file could not be fetched or read";
  return { missing: silent, problem: silent.length ? brief(`Not heard: ${silent.join(", ")} (${why}).`) : null };
}

/** A plan that comes late numbers the bars, and names the samples of the rest of the song. */
async function takeLatePlan(frame, planning, isOvertaken) {
  const plan = await planning;
  if (isOvertaken()) return;
  const sounds = await frame.ask("replan", { plan }, START_SECONDS);
  if (!isOvertaken() && soundsIn(sounds.missing).length > deck.missing.length) become(silences(sounds));
}

/** The browser names no line, or the one where its parser gave up. */
async function explained({ script }, error) {
  const { errors } = await ask("validate_script", { script }, NOW).catch(() => ({ errors: [] }));
  return errors.length ? `Line ${errors[0].line}: ${errors[0].message}` : error.message;
}

/** Another version of what is playing takes over on the next bar. Anything else starts afresh. */
export async function cue(piece) {
  cues++;
  const isOn = deck.status === "playing" && isSame(deck.piece, piece);
  await (isOn ? perform(piece) : play(piece)).finally(() => cues--);
  follow();
}

/** Each piece gets a new frame, since tempo and definitions would otherwise carry over. */
async function play(piece) {
  sandbox?.close();
  sandbox = newSandbox(dock, hear);
  lastBar = null;
  become({ status: "loading", piece, problem: null, missing: [] });
  await perform(piece);
}

async function perform(piece) {
  const [mine, turn] = [sandbox, ++turns];
  const isOvertaken = () => sandbox !== mine || turn !== turns;
  try {
    const planning = planFor(piece);
    const [plan, { own }] = await Promise.all([planToStartWith(piece, planning), askDaemon("sounds")]);
    if (isOvertaken()) return;
    const { needsClick, ...sounds } = await mine.ask(
      "play",
      { script: piece.script, plan, own },
      START_SECONDS,
    );
    if (isOvertaken()) return;
    const heard = { ...piece, selection: plan.selection };
    become({ status: needsClick ? "needs_click" : "playing", piece: heard, ...silences(sounds) });
    if (plan.isPending && !needsClick) takeLatePlan(mine, planning, isOvertaken).catch(() => {});
  } catch (error) {
    if (isOvertaken()) return;
    const fault = await explained(piece, error);
    if (isOvertaken()) return;
    if (deck.status === "playing" && !mine.isClosed)
      return become({ problem: brief(`${STILL_PLAYING} ${fault}`) });
    mine.close();
    sandbox = null;
    become({ status: "failed", piece, problem: brief(fault) });
  }
}

export function stop() {
  sandbox?.close();
  sandbox = null;
  become({ status: "idle", piece: null, problem: null, missing: [] });
}

function hear({ pulse, complaint, clicked, script }) {
  if (clicked) unmute();
  if (typeof script === "string") deck.heard = script;
  // The first error stays, and takes the place of any word about missing sounds.
  const isNews = !deck.problem || (deck.missing.length && !LOAD_FAILURE.test(complaint));
  if (complaint && isNews && deck.status === "playing")
    become({ problem: brief(complaint), missing: [] });
  if (pulse?.bar >= 0 && Number.isFinite(pulse.bar) && Math.floor(pulse.bar) !== lastBar) {
    lastBar = Math.floor(pulse.bar);
    socket.send({ type: "playhead", bar: Math.min(pulse.bar, 1e12) });
  }
  if (pulse?.wave instanceof Float32Array && Array.isArray(pulse.places)) {
    // Only the latest is drawn. On a slow machine they would queue up ahead of a click on Stop.
    cancelAnimationFrame(drawing);
    drawing = requestAnimationFrame(() => deck.dispatchEvent(new CustomEvent("pulse", { detail: pulse })));
  }
}

const unmute = coalesced(async () => {
  if (deck.status === "needs_click") await perform(deck.piece);
});

/** Take the piece's latest accepted script. A draft was never checked, so it waits. */
const follow = coalesced(async () => {
  const { piece, status } = deck;
  if (!piece || cues || (piece.position !== null && !isPresent())) return;
  // After the past, or a proposal that is no longer waiting, comes the song as it is today.
  const at = (point) => readPiece(piece, point).catch(nullIfMissing);
  const latest = (piece.proposal && (await at(piece))) || (await at(NOW));
  if (deck.piece !== piece || cues) return void follow();
  if (!latest || (status === "failed" && latest.script !== piece.script)) return stop();
  if (latest.draft || status === "failed") return;
  const next = { ...latest, selection: piece.selection };
  if (latest.script !== piece.script) await perform(next);
  else if (deck.problem?.startsWith(STILL_PLAYING)) become({ piece: next, problem: null });
  else if (labelOf(latest) !== labelOf(piece)) become({ piece: next });
});

const labelOf = ({ position, proposal }) =>
  proposal ? `proposal ${proposal}` : position !== null && `as at ${position}`;

async function obey({ request, play: wanted }) {
  try {
    // A proposal's script comes with the request, and its song may not exist yet.
    const stored = wanted && (wanted.proposal ? { position: null, facts: [] } : await readPiece(wanted, NOW));
    const piece = wanted && { ...stored, ...wanted };
    if (!piece) stop();
    else await cue(piece);
    report(request);
  } catch (error) {
    socket.send({
      type: "report",
      status: "failed",
      problem: brief(error.message),
      answers: request,
    });
    report();
  }
}

/** For the daemon, where it has no headless browser. */
async function render({ request: answers, render: job }) {
  const tell = (news) => socket.send({ type: "rendering", answers, ...news });
  const renderer = newSandbox(workshop, ({ rendering }) => {
    if (typeof rendering?.samples === "string") tell({ samples: rendering.samples });
    else if (Number.isFinite(rendering?.seconds)) tell({ seconds: rendering.seconds });
  });
  try {
    const { missing, stand_ins, errors } = await renderer.ask("render", { job }, RENDER_SECONDS);
    const outcome = { missing: soundsIn(missing), stand_ins: soundsIn(stand_ins), errors: soundsIn(errors) };
    tell({ outcome });
  } catch (error) {
    tell({ outcome: { failure: brief(error.message) } });
  } finally {
    renderer.close();
  }
}

function settle({ ticket, answer, problem }) {
  const question = questions.get(ticket);
  questions.delete(ticket);
  if (problem) question?.reject(new Error(problem));
  else question?.resolve(answer);
}

const socket = new Socket(`/ws/music?name=${encodeURIComponent(browserName())}`, {
  onOpen() {
    if (navigator.userActivation?.hasBeenActive) socket.send({ type: "touched" });
    report();
  },
  onMessage(message) {
    if (message.ticket) settle(message);
    else if (message.render) render(message);
    else if (message.request) obey(message);
    else if (message.engine) engine?.resolve(message.engine);
    else engine?.reject(new Error(message.problem));
  },
  onClose() {
    const problem = "The daemon is not connected.";
    engine?.reject(new Error(problem));
    for (const ticket of questions.keys()) settle({ ticket, problem });
  },
});

/** What is playing, which version of it, and a way to stop it. */
export function playingChip() {
  const element = html("div.playing.tone-music", { hidden: true });
  deck.addEventListener("change", () => {
    const { piece, status } = deck;
    set(element, { hidden: !isSounding(piece), "data-status": status });
    if (!piece) return;
    refill(
      element,
      html(
        "a",
        { href: linkTo("music", { [piece.kind]: piece.id }, piece) },
        icon("music"),
        html("span.clipped", piece.name),
        labelOf(piece) && html("b.tag.clipped.tone-history", labelOf(piece)),
      ),
      iconButton("stop", "Stop playing", stop),
    );
  });
  return element;
}

/** The header's reminder of what is playing. Making it also puts the deck on the page. */
export function nowPlaying() {
  document.querySelector("#banners").append(dock, workshop);
  for (const gesture of ["click", "keyup"]) {
    addEventListener(gesture, () => {
      socket.send({ type: "touched" });
      unmute();
    });
  }
  on("connected", follow);
  on("notice", ({ domains }) => domains.some((name) => /music|proposals/.test(name)) && follow());
  onMove(() => deck.piece?.position != null && follow());
  return playingChip();
}
