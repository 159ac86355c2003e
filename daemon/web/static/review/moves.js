// The moves that a proposal changes, as rows of the frame table with old and new side by side.

import { COLUMNS, labelsOf, signed } from "../characters/table.js";
import { html } from "../dom.js";
import { ask, NOW, nullIfMissing, readAll } from "../moment.js";
import { withArrows } from "../wording.js";

const FIELDS = COLUMNS.filter(({ field }) => field !== "id");

async function rowsOf(character, point) {
  const asked = readAll("get_frame_data_table", { character_id: character }, "moves", point);
  return (await asked.catch(nullIfMissing))?.moves ?? [];
}

function cell({ field, title, isSigned = false }, before, after) {
  const text = (row) => (isSigned ? signed(row[field]) : `${row[field] ?? "–"}`);
  const isSame = before && after && before[field] === after[field];
  return html(
    `td.${field}${isSame ? ".same" : ""}`,
    { "data-title": title },
    isSame ? text(after) : [before && html("del", text(before)), after && html("ins", text(after))],
  );
}

/** What the columns cannot show, such as a hitbox. */
function remark({ changes }) {
  const fields = changes.flatMap((change) => change.fields ?? []).map(({ field }) => field);
  const rest = fields.filter((name) => !FIELDS.some(({ field }) => field === name));
  return rest.length > 0 && `Also changes ${rest.join(", ")}`;
}

async function consequences(character, point) {
  const span = { from: "now", to: `proposal:${point.proposal}`, character_id: character };
  const { notes } = await ask("get_patch_notes", span, NOW).catch(() => ({ notes: [] }));
  return html(
    "ul.lines.soft",
    notes.map(({ note }) => html("li", withArrows(note))),
  );
}

export async function movesTable(character, moves, point, tick) {
  const [now, then, notes] = await Promise.all([
    rowsOf(character, NOW),
    rowsOf(character, point),
    consequences(character, point),
  ]);
  const labels = new Map([...labelsOf(now), ...labelsOf(then)]);
  const rows = moves.map(({ id, part }) => {
    const [before, after] = [now, then].map((all) => all.find((move) => move.id === id));
    const label = labels.get(id) ?? id;
    const also = remark(part);
    return [
      html(
        "tr",
        html("th.id", { scope: "row" }, html("label", tick(part, `${character} ${label}`), label)),
        FIELDS.map((column) => cell(column, before, after)),
      ),
      also && html("tr.also", html("td"), html("td.soft", { colspan: FIELDS.length }, also)),
    ];
  });
  const head = COLUMNS.map(({ field, title }) => html(`th.${field}`, { scope: "col" }, title));
  return [
    html("div.scroll", html("table.frames", html("thead", html("tr", head)), html("tbody", rows))),
    notes,
  ];
}
