// A script in colour, with each note lit while it sounds, and a scope of the sound itself.

import { fill, flash, html } from "../dom.js";

const TOKEN =
  /(?<comment>\/\/.*)|(?<pattern>"[^"]*"|`[^`]*`?)|(?<text>'[^']*')|(?<label>^\s*[\w$]+(?=:))|(?<number>(?<![\w$])\.?\d[\d.]*)|(?<call>[\w$]+(?=\())/g;
// A step of mini-notation, as Strudel reports its place.
const STEP = /[\w#.^~-]+/g;
const LONGEST_COLOURED_LINE = 2000;

/** The text, with each match replaced by what `wrap` makes of it. */
function marked(text, pattern, wrap) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(pattern)) {
    parts.push(text.slice(end, match.index), wrap(match));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

export class ScriptPane {
  element = html("pre.script", { tabindex: 0, "aria-label": "Script" });
  script = null;
  #steps = new Map();
  #lit = [];

  /** With `isEdit`, the lines that are new glow for a moment. */
  show(script, isEdit) {
    if (script === this.script) return;
    const before = new Set(isEdit ? this.script?.split("\n") : []);
    const texts = script.replace(/\n$/, "").split("\n");
    this.script = script;
    this.#steps.clear();
    let offset = 0;
    const lines = texts.map((text) => {
      const line = html(
        "div",
        text.length > LONGEST_COLOURED_LINE ? text : this.#coloured(text, offset),
      );
      offset += text.length + 1;
      return line;
    });
    fill(this.element, lines);
    if (isEdit) lines.filter((_, index) => !before.has(texts[index])).forEach(flash);
    else this.element.scrollTop = 0;
  }

  #coloured(text, offset) {
    return marked(text, TOKEN, ({ 0: token, index, groups }) => {
      const kind = Object.keys(groups).find((name) => groups[name] !== undefined);
      return html(
        `span.${kind}`,
        kind !== "pattern"
          ? token
          : marked(token, STEP, ({ 0: step, index: within }) => {
              const start = offset + index + within;
              const element = html("span", step);
              this.#steps.set(`${start}:${start + step.length}`, element);
              return element;
            }),
      );
    });
  }

  light(places) {
    for (const step of this.#lit) step.classList.remove("lit");
    this.#lit = places.map((place) => this.#steps.get(place)).filter(Boolean);
    for (const step of this.#lit) step.classList.add("lit");
  }
}

export function drawWave(canvas, wave) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map(
    (side) => side * devicePixelRatio,
  );
  const pen = Object.assign(canvas, { width, height }).getContext("2d");
  Object.assign(pen, {
    strokeStyle: getComputedStyle(canvas).color,
    lineWidth: 1.5 * devicePixelRatio,
    lineJoin: "round",
  });
  wave.forEach((level, index) =>
    pen.lineTo((index / (wave.length - 1)) * width, (0.5 - Math.tanh(2 * level) * 0.45) * height),
  );
  pen.stroke();
}
