// The frame data table. Its rows are kept and updated, so that a redraw never interrupts typing.

import { arrange, fill, flash, html, set } from "../dom.js";
import { isPast } from "../moment.js";
import { asText } from "./drafts.js";
import { meter } from "./meter.js";

const COLUMNS = [
  { field: "id", title: "Move" },
  { field: "name", title: "Name", edits: "text" },
  { field: "startup", title: "Startup", edits: "numeric" },
  { field: "active", title: "Active", edits: "numeric" },
  { field: "recovery", title: "Recovery", edits: "numeric" },
  { field: "damage", title: "Damage", edits: "numeric" },
  { field: "hitstun", title: "Hitstun", edits: "numeric" },
  { field: "blockstun", title: "Blockstun", edits: "numeric" },
  { field: "advantage_on_hit", title: "On hit", isSigned: true },
  { field: "advantage_on_block", title: "On block", isSigned: true },
  { field: "guard", title: "Guard", edits: "text" },
  { field: "total", title: "Frames" },
];
// One long super would otherwise squash every other meter.
const WIDEST_METER = 80;
const collator = new Intl.Collator("en", { numeric: true });

export const signed = (value) =>
  value === null ? "–" : value > 0 ? `+${value}` : `${value}`.replace("-", "−");

export class FrameTable {
  #rows = new Map();
  #body = html("tbody");
  #head = html("tr");
  #sort = null;
  #shown = { character: null, moves: [], selected: null };

  constructor(drafts, onSelect) {
    Object.assign(this, { drafts, onSelect });
    this.element = html(
      "table.frames",
      { "aria-label": "Frame data" },
      html("thead", this.#head),
      this.#body,
    );
    this.#drawHead();
  }

  show(character, moves, selected) {
    if (character !== this.#shown.character) this.#rows.clear();
    this.#shown = { character, moves, selected };
    const scale = Math.min(Math.max(1, ...moves.map((move) => move.total ?? 0)), WIDEST_METER);
    const rows = this.#sorted(moves).map((move) => {
      const row = this.#rows.get(move.id) ?? this.#newRow(character, move.id);
      this.#update(row, move, scale);
      set(row.element, { "aria-current": move.id === selected && "true" });
      return [move.id, row];
    });
    this.#rows = new Map(rows);
    arrange(
      this.#body,
      rows.map(([, row]) => row.element),
    );
  }

  #sorted(moves) {
    if (!this.#sort) return moves;
    const { field, direction } = this.#sort;
    const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
    // What is unknown goes last either way.
    return moves.toSorted(({ [field]: a }, { [field]: b }) =>
      a === null || b === null ? (a === null) - (b === null) : direction * compare(a, b),
    );
  }

  #drawHead() {
    fill(
      this.#head,
      COLUMNS.map(({ field, title }) => {
        const direction = this.#sort?.field === field ? this.#sort.direction : 0;
        const onclick = () => {
          this.#sort = direction < 0 ? null : { field, direction: direction ? -1 : 1 };
          this.#drawHead();
          this.show(this.#shown.character, this.#shown.moves, this.#shown.selected);
        };
        const order = direction !== 0 && (direction > 0 ? "ascending" : "descending");
        return html(
          `th.${field}`,
          { scope: "col", "aria-sort": order },
          html("button", { "data-key": field, onclick }, title),
        );
      }),
    );
  }

  #newRow(character, id) {
    const row = { move: null, cells: {} };
    const select = () => this.onSelect(id);
    row.element = html(
      "tr",
      { onclick: select, onfocusin: select },
      COLUMNS.map(({ field, edits }) => {
        const cell =
          field === "id" ? html("th.id", { scope: "row", title: id }) : html(`td.${field}`);
        row.cells[field] = edits
          ? cell.appendChild(this.#input(row, { character, move: id, field }, edits))
          : cell;
        return cell;
      }),
    );
    return row;
  }

  #input(row, cell, inputmode) {
    const { drafts } = this;
    const save = () => !isPast() && drafts.get(cell) && drafts.save(drafts.get(cell));
    const input = html("input", {
      inputmode,
      placeholder: "–",
      spellcheck: "false",
      autocomplete: "off",
      "aria-label": `${cell.move} ${cell.field}`,
    });
    return set(input, {
      oninput: () => drafts.type(cell, input.value, row.move[cell.field]),
      // Turning to another window, perhaps to the agent, does not finish the edit.
      onblur: () => document.hasFocus() && save(),
      onkeydown(event) {
        const neighbour = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[
          event.key
        ];
        if (event.isComposing) return;
        if (event.key === "Enter") save();
        else if (event.key === "Escape" && drafts.get(cell) && !isPast())
          drafts.discard(drafts.get(cell));
        else if (event.key === "Escape") input.blur();
        else if (neighbour) {
          event.preventDefault();
          const next = row.element[neighbour]?.querySelector(`.${cell.field} input`);
          next?.focus();
          next?.select();
        }
      },
    });
  }

  #update(row, move, scale) {
    for (const { field, edits, isSigned } of COLUMNS) {
      const [element, value] = [row.cells[field], move[field]];
      const hasChanged = row.move?.[field] !== value;
      if (edits) {
        const draft =
          !isPast() && this.drafts.get({ character: this.#shown.character, move: move.id, field });
        const text = draft ? draft.text : asText(value);
        if (element.value !== text) element.value = text;
        const isWrong = Boolean(draft && (draft.problem || this.drafts.clashes(draft, value)));
        set(element, { readonly: isPast(), "data-draft": Boolean(draft), "aria-invalid": isWrong });
      } else if (field === "total") {
        const look = [move.startup, move.active, move.recovery, value, scale].join();
        if (row.look !== look) fill(element, html("div", meter(move, scale), asText(value)));
        row.look = look;
      } else if (hasChanged) {
        element.textContent = isSigned ? signed(value) : value;
        if (isSigned) set(element, { "data-sign": Math.sign(value) });
      }
      if (row.move && hasChanged && field !== "total") flash(element);
    }
    row.move = move;
  }
}
