// Polls the server while the page is visible, and knows how old its last answer is.

import { fetchView } from "./api.js";

const pollMs = 2000;
const staleMs = 7000;

export const feed = {
  /** @type {View | null} */
  view: null,
  /** Why the last request failed.
   * @type {Fault | null} */
  fault: null,
  locked: false,
  /** When a new scan last arrived. A server whose scan hangs keeps answering with the old one. */
  freshAt: Date.now(),
  changed: () => {},
};

export const ageSeconds = () => (Date.now() - feed.freshAt) / 1000;
export const isStale = () => feed.fault !== null || Date.now() - feed.freshAt > staleMs;

let timer = 0;
let latest = 0;

export async function refresh() {
  clearTimeout(timer);
  const [mine, began] = [++latest, Date.now()];
  const answer = await fetchView();
  if (mine !== latest) return;
  feed.locked = !answer.ok && answer.code === 401;
  feed.fault = answer.ok ? null : answer.fault;
  if (answer.ok) {
    if (answer.body.scanned !== feed.view?.scanned) feed.freshAt = Date.now();
    feed.view = answer.body;
  }
  if (feed.locked) feed.view = null;
  else timer = setTimeout(resume, Math.max(pollMs / 4, began + pollMs - Date.now()));
  feed.changed();
}

function resume() {
  if (!document.hidden && !feed.locked) refresh();
}

document.addEventListener("visibilitychange", resume);
