// What the user has typed and not yet saved. It outlives redraws, other views and a reload.
//
// A draft remembers the value that it was typed over. If the field still has that value, the draft
// is saved on top of whatever else has changed. If not, the user is asked.

import { Refusal, requireConnection, write } from "../daemon.js";
import { read } from "../moment.js";
import { toast } from "../toasts.js";

const ATTEMPTS = 5;
const TEXT_FIELDS = ["name", "guard"];

export const asText = (value) => `${value ?? ""}`;
const keyOf = ({ character, move, field }) => JSON.stringify([character, move, field]);

export class Drafts {
  #drafts = new Map(
    JSON.parse(sessionStorage.drafts ?? "[]").map((draft) => [keyOf(draft), draft]),
  );
  #saving = new Set();
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get = (cell) => this.#drafts.get(keyOf(cell));
  all = () => [...this.#drafts.values()];

  /** Whether someone else has given the field a third value. */
  clashes(draft, value) {
    return !this.#saving.has(draft) && ![draft.base, draft.text].includes(asText(value));
  }

  type(cell, text, value) {
    const draft = this.get(cell) ?? { ...cell, base: asText(value) };
    this.#drafts.set(keyOf(cell), Object.assign(draft, { text, problem: null }));
    this.#changed();
  }

  discard(draft) {
    this.#drafts.delete(keyOf(draft));
    this.#changed();
  }

  overrule(draft, value) {
    draft.base = asText(value);
    return this.save(draft);
  }

  async save(draft) {
    if (this.#saving.has(draft)) return void (draft.isWanted = true);
    this.#saving.add(draft);
    draft.problem = draft.isWanted = null;
    const { text } = draft;
    let saved = null;
    try {
      saved = await merge(draft, text);
    } catch (error) {
      draft.problem = error.message;
    }
    this.#saving.delete(draft);
    if (saved && draft.text === text) this.#drafts.delete(keyOf(draft));
    else if (saved) draft.base = asText(saved[draft.field]);
    this.#changed(saved && { character: draft.character, row: saved });
    if (draft.isWanted && this.get(draft) === draft) await this.save(draft);
  }

  #changed(saved) {
    sessionStorage.drafts = JSON.stringify(this.all());
    this.#onChange(saved);
  }
}

/** The move's fields once the text is in them, or null if the user must choose. */
async function merge({ character, move, field, base }, text) {
  const target = { character_id: character, move_input: move };
  const wanted = parsed(field, text);
  for (let attempt = 1; ; attempt++) {
    requireConnection();
    const now = await read("get_move", target, null);
    if (asText(now[field]) === asText(wanted)) return { id: move, [field]: wanted };
    if (asText(now[field]) !== base) return null;
    // An adjustment carries the boxes along with the timing.
    const edit =
      Number.isInteger(now[field]) && wanted !== null
        ? { adjust: { [field]: wanted - now[field] } }
        : { move_data: { [field]: wanted } };
    try {
      const reply = await write("update_move", {
        ...target,
        ...edit,
        expected_revision: now.revision,
      });
      const notes = [reply.files_error, ...(reply.warnings ?? [])].filter(Boolean);
      if (notes.length)
        toast({
          title: "Saved, with a warning",
          text: notes.map((note) => note.message ?? note).join(" "),
          tone: "history",
        });
      return reply.move;
    } catch (error) {
      if (error.code !== "conflict" || attempt === ATTEMPTS) throw error;
    }
  }
}

function parsed(field, text) {
  if (TEXT_FIELDS.includes(field)) return text;
  if (!text.trim()) return null;
  if (/^\s*[+-]?\d{1,9}\s*$/.test(text)) return Number(text);
  throw new Refusal({ code: "validation_error", message: `${field} must be a whole number.` });
}
