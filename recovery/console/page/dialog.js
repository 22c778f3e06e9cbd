// Shows what an action would do, asks why, and does it.

import { perform, preview } from "./api.js";
import { byId, draw, h } from "./dom.js";
import { refresh } from "./feed.js";
import { code, faultNote, note } from "./parts.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

/** @typedef {{action: Action, verb: string, question: string, plan?: Preview, notice?: Child,
 *             busy?: boolean, done?: Done}} Asking */
/** @type {Asking | null} */
let asking = null;

/** @type {(id: string, all: string[]) => Sketch} */
const lines = (id, all) => h("ul", { id, key: id }, all.map((line) => h("li", {}, line)));

/** Changes `mine`, and shows it unless the reader has left it.
 * @type {(mine: Asking, change: Partial<Asking>) => void} */
function show(mine, change) {
  const { action, verb, question, plan, notice, busy, done } = Object.assign(mine, change);
  if (mine !== asking) return;
  const canConfirm = plan && !done;
  draw(dialog, h("form", {},
    h("h2", { id: "question" }, !done ? question : done.finished ? "Done" : "Done, but work is left"),
    action.id && h("p", { key: "id", class: "id" }, code(action.id)),
    h("div", { key: "news", "aria-live": "polite" },
      notice,
      done ? lines("done", done.done) : plan && lines("consequences", plan.consequences),
      !plan && !notice && note("plain", "Working out what this would do…")),
    canConfirm && h("label", {}, "Reason",
      h("input", { id: "reason", required: true, pattern: ".*\\S.*", autocomplete: "off" })),
    h("div", { key: "buttons", class: "controls" },
      h("button", { key: "close", id: "close", type: "button", disabled: busy,
        onclick: () => dialog.close() }, canConfirm ? "Cancel" : "Close"),
      canConfirm && h("button", { id: "confirm", class: "primary", "aria-disabled": busy },
        busy ? "Working…" : verb))));
  if (dialog.open && !busy) byId(canConfirm ? "reason" : "close").focus();
}

/** @type {(action: Action, verb: string, question: string) => Promise<void>} */
export async function ask(action, verb, question) {
  const mine = (asking = { action, verb, question });
  show(mine, {});
  dialog.showModal();
  const answer = await preview(action);
  show(mine, answer.ok
    ? { plan: answer.body } : { notice: faultNote("Not possible.", answer.fault) });
}

/** @type {(mine: Asking, plan: Preview, reason: string) => Promise<Partial<Asking>>} */
async function carryOut({ action }, plan, reason) {
  const answer = await perform(action, plan.confirm, reason);
  if (answer.ok) return { done: answer.body, notice: null };
  if (answer.code === 0) {
    const doubt = "The server did not answer, so this may or may not have been done. " +
      "Look at the audit trail before you repeat it.";
    return { plan: undefined, notice: note("bad", doubt) };
  }
  if (answer.code !== 409) return { notice: faultNote("It failed.", answer.fault) };

  const again = await preview(action);
  if (!again.ok) return { plan: undefined, notice: faultNote("No longer possible.", again.fault) };
  if (again.body.confirm === plan.confirm) return { notice: faultNote("Refused.", answer.fault) };
  const changed = "The consequences changed while you were reading, so nothing was done. " +
    "These are the new ones.";
  return { plan: again.body, notice: note("warn", changed) };
}

dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  const mine = asking;
  if (!mine?.plan || mine.busy) return;
  const reason = /** @type {HTMLInputElement} */ (byId("reason")).value.trim();
  show(mine, { busy: true });
  show(mine, { ...(await carryOut(mine, mine.plan, reason)), busy: false });
  refresh();
});

dialog.addEventListener("cancel", (event) => asking?.busy && event.preventDefault());

dialog.addEventListener("close", () => {
  if (dialog.open) return; // The event comes late, and another question has been asked.
  asking = null;
  draw(dialog, null);
  // The button that opened it goes when its problem does.
  if (document.activeElement === document.body) byId("main").focus({ preventScroll: true });
});
