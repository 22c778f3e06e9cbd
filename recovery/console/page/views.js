// Chooses what the tabs and the main area show for a route.

import { audit } from "./audit.js";
import { batches } from "./batches.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { narrow, pageOf } from "./lists.js";
import { locks } from "./locks.js";
import { messages } from "./messages.js";
import { overview } from "./overview.js";
import { empty, faultNote, link, note } from "./parts.js";
import { problemsOf } from "./problems.js";
import { href } from "./route.js";
import { runs } from "./runs.js";
import { transactions } from "./transactions.js";

const tabs = [transactions, batches, runs, messages, locks, audit];

/** @typedef {{view: View, problems: Problem[], sections: Map<Tab, Section[]>}} Digest */
/** @type {Digest | undefined} */
let last;

/** What each drawing needs of a view, worked out once.
 * @type {(view: View) => Digest} */
export function digest(view) {
  if (last?.view !== view) {
    const sections = new Map(tabs.map((tab) => [tab, tab.sections(view)]));
    last = { view, problems: problemsOf(view), sections };
  }
  return last;
}

/** @type {(digest: Digest, route: Route) => Child} */
export function tabLinks({ problems, sections }, route) {
  const current = tabs.find(({ name }) => name === route.view)?.name ?? "overview";
  /** @type {(view: string, title: string, count?: Child) => Sketch} */
  const tabLink = (view, title, count) =>
    h("a", { href: href({ view }), "aria-current": view === current && "page" }, title, count);
  return [tabLink("overview", "Overview"), [...sections].map(([{ name, title }, all]) => {
    const count = all.reduce((sum, one) => sum + (one.uncounted ? 0 : one.items.length), 0);
    const tone = problems.find(({ link }) => link?.view === name)?.tone;
    return tabLink(name, title, (count > 0 || tone) &&
      h("span", { class: `badge ${tone ?? "plain"}` }, count > 0 ? number(count) : "!"));
  })];
}

/** @type {(digest: Digest, route: Route, stale: boolean, redraw: () => void) => Child} */
export function mainArea({ view, problems, sections }, route, stale, redraw) {
  const tab = tabs.find(({ name }) => name === route.view);
  const { search, item } = route;
  if (!tab && !search && !item) return overview(view, problems, stale);

  /** @type {(...among: Tab[]) => Sketch[]} */
  const matches = (...among) => narrow(among.flatMap((one) => sections.get(one) ?? []), route)
    .map((section) => pageOf(section, redraw));
  const found = tab ? matches(tab) : matches(...tabs);
  // Without a trusted log, an empty list proves nothing.
  const blind = view.error ?? view.status?.refusals[0];
  const fault = tab !== locks && blind && faultNote("Not everything can be shown.", blind);
  if (item) {
    return [
      note("plain", link({ view: route.view }, `← ${tab?.title ?? "Overview"}`)),
      fault,
      found.length > 0 ? found
        : !fault && empty("It is not listed now", item, " may have finished."),
      tab && tab !== audit && matches(audit),
    ];
  }
  if (search) {
    return [fault, found.length > 0 ? found : empty(`Nothing matches “${search}”`,
      tab ? link({ search }, "Search every view")
        : "Ids, labels, names and errors were searched.")];
  }
  return [fault, tab?.lead?.(view), found.length > 0 ? found : !fault && tab?.empty(view)];
}
