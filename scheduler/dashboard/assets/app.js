// Chooses the view from the address, and refreshes it periodically.

import { handleActions } from "./actions.js";
import { get } from "./api.js";
import { byId, h, render } from "./dom.js";
import { clock, setNow, zone } from "./format.js";
import { nodesView } from "./nodes.js";
import { tag } from "./parts.js";
import { runsView } from "./runs.js";
import { taskView } from "./task.js";
import { tasksView } from "./tasks.js";

// A view fetches and renders its part of the page, and may return a warning.
const views = { tasks: tasksView, task: taskView, runs: runsView, nodes: nodesView };

function route() {
  const [name, ref] = location.hash.slice(1).split("?");
  return Object.hasOwn(views, name) && (name !== "task" || ref) ? { name, ref } : { name: "tasks" };
}

function header(stats, current) {
  const link = (name, text) => h("a", { href: `#${name}`, "aria-current": name.startsWith(current) && "page" }, text);
  render("nav", link("tasks", "Tasks"), link("runs", "Runs"), stats.cluster && link("nodes", "Nodes"));
  render("clock",
    !stats.actions && tag("read-only"),
    stats.zone.includes("/") && h("span", { class: "zone" }, stats.zone), // The name "Local" is not worth showing.
    `${clock(stats.now)} ${zone(stats.now)}`);
}

function show(name) {
  const view = byId(`${name}-view`);
  if (!view.hidden) return;
  const previous = document.querySelector("main > .view:not([hidden])");
  view.hidden = false;
  if (!previous) return;
  previous.hidden = true;
  view.querySelector("h1").focus();
  scrollTo(0, 0);
}

const banner = (text, tone) => text && h("p", { class: `banner ${tone}` }, text);

let timer, loading;

async function refresh() {
  clearTimeout(timer);
  loading?.abort();
  if (document.hidden) return;
  const { signal } = loading = new AbortController();
  const { name, ref } = route();
  const began = performance.now();
  try {
    const stats = await get("stats", "", signal);
    setNow(stats.now);
    header(stats, name);
    const warning = await views[name](stats, ref, signal);
    show(name);
    render("banners", banner(stats.paused && "The whole scheduler is paused.", "warn"), banner(warning, "warn"));
  } catch (error) {
    if (signal.aborted) return;
    render("banners", banner(`This page is out of date: ${error.message}. Still trying.`, "bad"));
  }
  // Listing a million tasks takes a while: the slower the reply, the longer the wait for the next refresh.
  timer = setTimeout(refresh, Math.min(Math.max(2000, 10 * (performance.now() - began)), 10000));
}

byId("search").addEventListener("input", () => {
  clearTimeout(timer);
  loading?.abort();
  timer = setTimeout(refresh, 150);
});
document.addEventListener("keydown", event => {
  if (event.key === "/" && route().name === "tasks" && !event.target.matches("#search, dialog *")) {
    event.preventDefault();
    byId("search").focus();
  }
});
byId("span").addEventListener("change", refresh);
byId("outcome").addEventListener("change", refresh);
document.addEventListener("visibilitychange", refresh);
addEventListener("hashchange", refresh);
handleActions(refresh);
refresh();
