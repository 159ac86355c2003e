// Plays the voices of a show that go to no instrument. The daemon keeps the time, and sends each
// version of the song and then short slices of it, which go on to a frame with its own Strudel.

import { Socket } from "../daemon.js";
import { html } from "../dom.js";
import { newSandbox } from "../music/deck.js";

const LOAD_SECONDS = 25;
const TAIL_SECONDS = 12;
const LONGEST_TEXT = 400;
const NEEDS_CLICK =
  "The browser wants a click first. It joins in when the user clicks the console.";

const invitation = html("span");
const dock = html("div.banner.dock", { inert: true }, invitation);
let sandbox;
/** The frame of a show that has ended, while its reverb and echoes die away. */
let ringing;
/** The newest version that the daemon has sent. */
let latest;
let hasComplained = false;

function report(version, problem) {
  const text = problem ? `${problem}`.slice(0, LONGEST_TEXT).toWellFormed() : null;
  socket.send({ version, problem: text });
}

async function load(version) {
  ringing?.close();
  sandbox ??= newSandbox(dock, hear);
  const mine = sandbox;
  latest = version;
  hasComplained = false;
  try {
    const { needsClick, missing } = await mine.ask("loadShow", version, LOAD_SECONDS);
    if (sandbox !== mine) return;
    dock.inert = !needsClick;
    const unheard = missing?.length && `Not heard: ${missing.join(", ")}.`;
    report(version.version, needsClick ? NEEDS_CLICK : unheard);
  } catch (error) {
    if (sandbox !== mine) return;
    report(version.version, error.message);
    if (mine.isClosed) sandbox = undefined;
  }
}

function stop(ringsOut = false) {
  const ended = sandbox;
  ringing?.close();
  ringing = ended;
  setTimeout(() => ended?.close(), ringsOut ? TAIL_SECONDS * 1000 : 0);
  sandbox = latest = undefined;
  dock.inert = true;
}

function unmute() {
  socket.send({ touched: true });
  if (!dock.inert) load(latest);
}

function hear({ clicked, complaint }) {
  if (clicked) unmute();
  if (!complaint || hasComplained || !latest) return;
  hasComplained = true;
  report(latest.version, complaint);
}

const socket = new Socket("/ws/shows", {
  onOpen: () => navigator.userActivation?.hasBeenActive && socket.send({ touched: true }),
  onMessage({ load: version, name, slice, sent, rings_out: ringsOut }) {
    if (version) {
      invitation.textContent = `“${name}” is playing. The browser wants a click before it joins in.`;
      load(version);
    } else if (slice) {
      sandbox?.ask("playSlice", { slice, sent }, LOAD_SECONDS).catch(() => {});
    } else {
      stop(ringsOut);
    }
  },
  onClose: () => stop(),
});

document.querySelector("#banners")?.append(dock);
for (const gesture of ["click", "keyup"]) addEventListener(gesture, unmute);
