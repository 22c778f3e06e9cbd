// What an operator can do about an item: buttons, or the commands to type if actions are off.

import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { command } from "./parts.js";

/** The button's text and the dialog's question. */
const wording = {
  recover: ["Recover", "Recover unfinished transactions?"],
  commit: ["Commit", "Commit this transaction?"],
  rollback: ["Roll back", "Roll this transaction back?"],
  acknowledge: ["Acknowledge", "Acknowledge this mixed outcome?"],
  retry: ["Retry", "Retry this parked work?"],
  dismiss: ["Dismiss", "Give this parked work up?"],
  end: ["End transaction", "End this transaction?"],
  unlock: ["Break lock", "Break this lock?"],
};

/** @type {(view: View, ...offers: [Action, string][]) => Sketch} */
const offer = (view, ...offers) => h("div", { class: "controls", key: "controls" },
  offers.map(([action, line]) => {
    if (!view.actions) return command(line);
    const name = action.action === "resolve" ? action.choice ?? "rollback" : action.action;
    const [verb, question] = wording[name];
    return h("button", {
      key: name,
      class: ["recover", "retry"].includes(name) && "primary",
      "data-action": name,
      title: line,
      onclick: () => ask(action, verb, question),
    }, `${verb}…`);
  }));

/** The program, with any --config and its quoted path, and then the subcommand. */
const commandLine = /^(\S+ (?:--config (?:'[^']*'|\\.|[^\s'\\])+ )?)(\S+)/;

export const verbOf = (/** @type {string | null} */ line) => line?.match(commandLine)?.[2];

/** @type {(view: View, item: Prepared | Open | Incident) => Child} */
export function nextControls(view, { id, next }) {
  if (next === null) return null;
  const action = verbOf(next);
  switch (action) {
    case "status": return null;
    case "recover": return offer(view, [{ action }, next]);
    case "acknowledge":
    case "end": return offer(view, [{ action, id }, next]);
    case "resolve": {
      const choices = /** @type {const} */ (["commit", "rollback"]);
      const proved = choices.find((choice) => next.endsWith(` --${choice}`));
      if (proved) return offer(view, [{ action, id, choice: proved }, next]);
      return offer(view, [{ action, id, choice: "commit" }, `${next} --commit`],
        [{ action, id, choice: "rollback" }, `${next} --rollback`]);
    }
    default: return h("div", { class: "controls" }, command(next));
  }
}

/** @type {(view: View, item: Parked) => Child} */
export const parkedControls = (view, { id, ruling, next }) => ruling === "none" &&
  offer(view, [{ action: "retry", id }, next],
    [{ action: "dismiss", id }, next.replace(commandLine, "$1dismiss")]);

const shellWord = (/** @type {string} */ word) =>
  /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** @type {(view: View, lock: HeldLock) => Child} */
export const lockControls = (view, { key, broken }) => !broken && offer(view,
  [{ action: "unlock", id: key },
    `xatm unlock ${key.startsWith("-") ? "-- " : ""}${shellWord(key)}`]);
