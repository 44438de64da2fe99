// Small pieces that several views share.

import { h } from "./dom.js";
import { absolute, ago, relative } from "./format.js";

export const muted = (...children) => h("div", { class: "muted" }, children);

export const empty = text => h("p", { class: "empty" }, text);

export const tag = (text, tone = "") => h("span", { class: `tag ${tone}` }, text);

export const card = (title, ...children) =>
  h("section", { class: "card", "data-key": title }, h("header", {}, h("h2", {}, title)), children);

export const tile = (label, value, note, tone = "") =>
  h("div", { class: `tile ${tone}` }, h("dt", {}, label), h("dd", {}, value), h("dd", { class: "muted" }, note));

export const moment = (time, distance = relative) => time ? [distance(time), muted(absolute(time))] : muted("–");

export const past = time => moment(time, ago);

// taskLink leads to the page of a task, if the task has a name.
export const taskLink = (name, ref) =>
  ref ? h("a", { class: "name", href: `#task?${ref}` }, name) : h("span", { class: "name unnamed" }, name || "unnamed");

const outcomes = {
  running: ["Running", "busy"],
  waiting: ["Waiting", "warn"],
  success: ["Succeeded", "good"],
  failure: ["Failed", "bad"],
  retry: ["Retried", "warn"],
  missed: ["Missed", "warn"],
  skipped: ["Skipped", ""],
  lost: ["Lease lost", "bad"],
  interrupted: ["Interrupted", "warn"],
  released: ["Handed over", ""],
};

export function outcome(name) {
  const [text, tone] = outcomes[name] ?? [name, ""];
  return h("span", { class: `status ${tone}` }, text);
}

// table shows a row per item. columns maps each heading to the function that
// fills its cells; on a phone the headings become the cells' labels.
export function table(kind, columns, items, rowAttrs) {
  const shown = Object.entries(columns).filter(([, cell]) => cell);
  const column = heading => heading.toLowerCase().replaceAll(" ", "-");
  return h("table", { class: kind },
    h("thead", {}, h("tr", {}, shown.map(([heading]) => h("th", { scope: "col", class: column(heading) }, heading)))),
    h("tbody", {}, items.map(item => h("tr", rowAttrs(item),
      shown.map(([heading, cell]) => h("td", { class: column(heading), "data-label": heading }, cell(item)))))));
}
