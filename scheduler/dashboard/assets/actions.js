// The buttons that act on a task, and the two dialogs that some of them open.

import { get, params, post } from "./api.js";
import { byId, h, render } from "./dom.js";
import { absolute, capital, relative } from "./format.js";

const actions = {
  pause: { label: "Pause", done: "Paused", offered: task => !task.paused, idle: task => task.ended },
  resume: { label: "Resume", done: "Resumed", offered: task => task.paused },
  run: { label: "Run now", done: "Queued a run of" },
  interrupt: { label: "Interrupt", done: "Interrupted", idle: task => !task.running },
  reschedule: { label: "Reschedule…", done: "Rescheduled" },
  cancel: { label: "Cancel…", done: "Canceled" },
};

export const buttons = (task, ...names) => names
  .filter(name => actions[name].offered?.(task) ?? true)
  .map(name => h("button", {
    "aria-label": `${actions[name].label} ${task.name}`,
    "aria-disabled": actions[name].idle?.(task), // Unlike disabled, aria-disabled lets the button keep the focus.
    "data-action": name,
    "data-ref": task.ref,
    "data-name": task.name,
    "data-trigger": task.trigger,
  }, actions[name].label));

let toastTimer;

function toast(text, tone) {
  render("toast", h("p", { class: tone }, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => render("toast"), 5000);
}

const problem = error => h("p", { class: "problem" }, error.message);

let previewing;

async function preview(ref) {
  previewing?.abort();
  const { signal } = previewing = new AbortController();
  try {
    const { description, next } = await get("preview", `${ref}&${params({ trigger: byId("trigger").value })}`, signal);
    render("preview",
      h("p", {}, h("b", {}, capital(description))),
      next.length
        ? h("ol", {}, next.map(time => h("li", {}, absolute(time), h("span", { class: "muted" }, relative(time)))))
        : h("p", { class: "problem" }, "It has no firing left, so the task would end."));
  } catch (error) {
    if (!signal.aborted) render("preview", problem(error));
  }
}

// openDialog opens the dialog for an action, and calls confirmed when it is submitted.
function openDialog({ action, name }, confirmed) {
  const dialog = byId(action);
  dialog.querySelector(".subject").textContent = name;
  dialog.querySelector("[data-close]").onclick = () => dialog.close();
  dialog.onsubmit = event => {
    event.preventDefault();
    confirmed(dialog);
  };
  dialog.showModal();
}

// handleActions makes the buttons work, and calls changed after each success.
export function handleActions(changed) {
  async function act({ action, ref, name }, body) {
    await post(`tasks/${action}`, ref, body);
    toast(`${actions[action].done} ${name}`);
    changed();
  }
  const showError = error => toast(error.message, "bad");

  document.addEventListener("click", event => {
    const button = event.target.closest("[data-action]:not([aria-disabled])");
    if (!button) return;
    // The button's data is copied, because a refresh may reuse the button while a
    // dialog is open.
    const request = { ...button.dataset };
    if (request.action === "reschedule") {
      byId("trigger").value = request.trigger;
      byId("trigger").oninput = () => preview(request.ref);
      render("preview");
      preview(request.ref);
      openDialog(request, dialog => act(request, { trigger: byId("trigger").value })
        .then(() => dialog.close(), error => render("preview", problem(error))));
    } else if (request.action === "cancel") {
      openDialog(request, dialog => {
        dialog.close();
        act(request).catch(showError);
      });
    } else {
      act(request).catch(showError);
    }
  });
}
