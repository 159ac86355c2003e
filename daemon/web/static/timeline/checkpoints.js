// Named moments: making one, looking at it, and putting the workspace back to it.

import { coalesced } from "../daemon.js";
import { button, fill, html, icon } from "../dom.js";
import { moveTo, readAll } from "../moment.js";
import { act, toast } from "../toasts.js";
import { clock } from "./detail.js";

export function checkpointsPanel() {
  const name = html("input.grow", {
    required: true,
    maxlength: 200,
    placeholder: "Name this moment",
    "aria-label": "Checkpoint name",
  });
  const list = html("ul.stack");

  async function onsubmit(event) {
    event.preventDefault();
    if (await act("create_checkpoint", { name: name.value })) name.value = "";
  }

  async function restore(checkpoint) {
    const reply = await act("restore_checkpoint", { name: checkpoint });
    if (reply) moveTo(null);
    if (reply?.changed === false)
      toast({ title: checkpoint, text: "The workspace already stands as it did then." });
  }

  const item = ({ name: checkpoint, position, time }) =>
    html(
      "li",
      html(
        "button.pick",
        { "data-key": `view ${checkpoint}`, onclick: () => moveTo(position) },
        icon("flag"),
        html("span.grow.clipped", checkpoint),
        html("span.soft", clock(time)),
      ),
      button("Restore", () => restore(checkpoint)),
    );

  return {
    element: html(
      "aside.card.checkpoints",
      html("form.bar", { onsubmit }, name, html("button", icon("flag"), "Checkpoint")),
      list,
    ),
    refresh: coalesced(async () => {
      const { checkpoints } = await readAll("list_checkpoints", {}, "checkpoints", null);
      const advice =
        "A checkpoint names the whole workspace as it is now, so that you can come back to it.";
      fill(list, checkpoints.length ? checkpoints.map(item) : html("li.soft", advice));
    }),
  };
}
