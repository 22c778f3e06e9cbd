// Is anything wrong, and what is to be done?

import { countBlocked } from "./blocking.js";
import { h } from "./dom.js";
import { ago, counted, latency, number, process, sentence } from "./format.js";
import { badge, link, note, prose, table } from "./parts.js";

/** @type {(view: View, problems: Problem[], stale: boolean) => Sketch} */
function verdict({ status }, problems, stale) {
  const tone = problems.at(0)?.tone ?? "good";
  const title =
    { good: "All is well", warn: "Some work is held up", bad: "This job needs you" }[tone];
  // The summary is of the exit status, which some problems do not change.
  const agrees = status && (status.state !== "clean" || tone === "good");
  const holders = status ? [...status.transactions, ...status.open.filter((one) => one.stuck)] : [];
  const blocked = countBlocked(holders);
  return h("div", { id: "verdict", key: "verdict", class: `verdict ${stale ? "plain" : tone}` },
    h("h2", {}, stale ? `Last known: ${title.toLowerCase()}` : title),
    h("p", {}, agrees && `${sentence(status.summary.replace(/: see .* above$/, ""))} `,
      blocked > 0 && `${counted(blocked, "session is", "sessions are")} blocked.`));
}

const problemRow = (/** @type {Problem} */ one) => h("li", { key: one.key, class: one.tone },
  h("div", {},
    h("h3", {}, one.link ? link(one.link, one.title) : one.title),
    one.detail && h("p", { key: "detail" }, sentence(one.detail)),
    one.remedy && h("p", { key: "remedy", class: "remedy" }, prose(one.remedy))),
  one.controls);

const resourceList = (/** @type {Resource[]} */ all) => h("ul", { class: "card resources" },
  all.map(({ name, reachable }) => h("li", { key: name },
    h("span", {}, name), reachable ? badge("good", "up") : badge("bad", "unreachable"))));

/** @type {(view: View, all: Process[]) => Sketch} */
const processTable = (view, all) => h("div", { class: "card" }, all.length === 0
  ? note("plain", view.status?.refusals.length ? "Not known." : "No process is running.")
  : table(all, (one) => `${process(one)} ${one.started}`, {
    Process: process,
    Started: (one) => ago(one.started, view),
    "#Commits/s": (one) => number(one.commits_per_second),
    "#Rollbacks/s": (one) => number(one.rollbacks_per_second),
    "#Mean": (one) => latency(one.mean_seconds),
    "#p99": (one) => latency(one.p99_seconds),
  }));

/** @type {(view: View, problems: Problem[], stale: boolean) => Child} */
export const overview = (view, problems, stale) => [
  verdict(view, problems, stale),
  problems.length > 0 &&
    h("ul", { class: "card problems", "aria-label": "Problems" }, problems.map(problemRow)),
  view.status && h("div", { key: "health", class: "health" },
    h("section", {}, h("h2", {}, "Resources"), resourceList(view.status.resources)),
    h("section", {}, h("h2", {}, "Live processes"), processTable(view, view.status.processes))),
];
