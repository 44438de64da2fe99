// Recent runs, of all tasks or of one.

import { get, params } from "./api.js";
import { byId, h, render } from "./dom.js";
import { absolute, duration } from "./format.js";
import { empty, muted, outcome, past, table, taskLink } from "./parts.js";

export const failure = (message, stack) => h("div", { class: "failure" },
  h("p", {}, message),
  stack && h("details", {}, h("summary", {}, "Stack"), h("pre", { tabindex: 0 }, stack)));

function started(run) {
  if (!run.started) return muted("–");
  const seconds = (Date.parse(run.started) - Date.parse(run.due)) / 1000;
  return h("span", { title: absolute(run.started) }, seconds > 0 ? `${duration(seconds)} later` : "on time");
}

export function runTable(runs, withTask) {
  if (!runs.length) return empty("No runs to show.");
  return table("runs", {
    "Task": withTask && (run => [taskLink(run.task || run.group, run.ref), run.group && muted(run.task ? run.group : "unnamed")]),
    "Outcome": run => [outcome(run.outcome), run.error && failure(run.error, run.stack)],
    "Due": run => past(run.due),
    "Started": started,
    "Duration": run => run.started ? duration(run.duration) : muted("–"),
    "Attempt": run => run.attempt || muted("–"),
    "Node": runs.some(run => run.node) && (run => [run.node ?? muted("–"), run.shards > 1 && muted(`shard ${run.shard}`)]),
  }, runs, run => ({ "data-key": run.id }));
}

export async function runsView(_stats, _ref, signal) {
  const { runs, warning } = await get("runs", params({ outcome: byId("outcome").querySelector(":checked").value }), signal);
  // The table is not updated while it has the focus, because on a busy scheduler the
  // row being read would be gone within seconds.
  if (!byId("runs").matches(":focus-within")) render("runs", runTable(runs, true));
  return warning;
}
