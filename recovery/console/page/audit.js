import { h } from "./dom.js";
import { moment } from "./format.js";
import { code, empty, link, table } from "./parts.js";

const auditTable = (/** @type {AuditEntry[]} */ page) => h("div", { class: "card audit" },
  table(page, (one) => `${one.time} ${one.action} ${one.id}`, {
    When: (one) => moment(one.time),
    Who: (one) => one.who,
    Action: (one) => [h("strong", {}, one.action), " ",
      one.id && link({ view: "audit", item: one.id }, code(one.id))],
    Detail: (one) => one.detail || "–",
    Reason: (one) => one.reason || "–",
  }));

/** @type {Tab} */
export const audit = {
  name: "audit",
  title: "Audit",
  sections: (view) => [{
    title: "What operators did, newest first",
    items: [...view.audit].reverse(),
    id: (entry) => entry.id ?? "",
    uncounted: true,
    draw: auditTable,
  }],
  empty: () => empty("No operator has intervened",
    "What operators do, here or with the command, is listed with who did it and why."),
};
