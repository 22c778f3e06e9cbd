// Ties the feed, the address and the reader's input to the drawing.

import { hasToken, setToken, takeToken } from "./api.js";
import { byId, draw, h } from "./dom.js";
import { ageSeconds, feed, isStale, refresh } from "./feed.js";
import { sentence, span } from "./format.js";
import { turnToFirstPages } from "./lists.js";
import { badge, empty } from "./parts.js";
import { currentRoute, href } from "./route.js";
import { digest, mainArea, tabLinks } from "./views.js";

const search = /** @type {HTMLInputElement} */ (byId("search"));
const token = /** @type {HTMLInputElement} */ (byId("token"));

function drawSignIn() {
  const appears = feed.locked && byId("sign-in").hidden;
  byId("sign-in").hidden = !feed.locked;
  byId("refused").hidden = !hasToken();
  byId("main").hidden = byId("tabs").hidden = search.hidden = feed.locked;
  if (appears) token.focus();
}

function drawFreshness(/** @type {boolean} */ stale) {
  const { view, fault } = feed;
  document.body.classList.toggle("stale", stale);
  draw(byId("pulse"), view && [
    !view.actions && badge("plain", "read-only"),
    stale ? badge("warn", `${span(ageSeconds())} old`) : badge("good", "live"),
  ]);
  draw(byId("stale"), stale && h("p", {},
    h("strong", {}, view ? "What you see is out of date. " : "There is nothing to show yet. "),
    sentence(fault?.cause ?? "the server has not finished a new scan"),
      " This page keeps trying."));
}

function redraw() {
  const [route, stale] = [currentRoute(), isStale() && !feed.locked];
  const known = feed.view && digest(feed.view);
  const job = feed.view?.status?.job ?? "";
  drawSignIn();
  drawFreshness(stale);
  draw(byId("job"), job);
  draw(byId("tabs"), known && tabLinks(known, route));
  draw(byId("main"), known
    ? h("div", { key: route.view }, mainArea(known, route, stale, redraw))
    : !stale && empty("Loading…"));
  const mark = stale ? "(stale) " : known?.problems.length ? "(!) " : "";
  document.title = `${mark}${job && `${job} · `}xatm`;
}

function followAddress() {
  search.value = currentRoute().search;
  turnToFirstPages();
  redraw();
}

addEventListener("hashchange", () => {
  if (takeToken()) refresh();
  followAddress();
  scrollTo(0, 0);
  if (document.activeElement === document.body) byId("main").focus({ preventScroll: true });
});

search.addEventListener("input", () => {
  history.replaceState(null, "", href({ view: currentRoute().view, search: search.value }));
  followAddress();
});

addEventListener("keydown", (event) => {
  const typing = event.target instanceof HTMLInputElement;
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(token.value.trim().replace(/^.*#token=/, "")); // The whole link will do.
  token.value = "";
  refresh();
});

// Data grows stale without any event.
setInterval(() => !document.hidden && isStale() && redraw(), 1000);

feed.changed = redraw;
takeToken();
followAddress();
refresh();
