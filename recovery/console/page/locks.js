import { lockControls } from "./controls.js";
import { counted, number, process, span } from "./format.js";
import { lockCharts } from "./lock-chart.js";
import { card, code, empty, facts, faultNote, worstFirst } from "./parts.js";

const name = "locks";

/** @type {(view: View, lock: HeldLock) => Sketch} */
function lockCard(view, lock) {
  const held = lock.waiters > 0 ? `held, with ${counted(lock.waiters, "waiter")}` : "held";
  return card(
    { view: name, id: lock.key, title: "", tone: lock.broken ? "warn" : "plain",
      state: lock.broken ? "broken, and about to end" : held },
    facts({
      Holder: process(lock.holder),
      "Held for": span(lock.age_seconds),
      Waiters: number(lock.waiters),
      TTL: `${number(lock.ttl_seconds)} s`,
      Renewals: number(lock.renewals),
      "Fencing token": String(lock.token),
    }),
    lockControls(view, lock));
}

/** @type {Tab} */
export const locks = {
  name,
  title: "Locks",
  sections: (view) => [{
    title: "Held locks",
    items: worstFirst(view.locks?.held ?? [], ({ waiters }) => Number(waiters > 0)),
    id: (lock) => lock.key,
    draw: (page) => page.map((lock) => lockCard(view, lock)),
  }],
  lead: ({ locks }) => locks && [
    locks.error && faultNote("The lock server cannot be read.", locks.error),
    locks.history.length > 1 && locks.history.some(({ held }) => held > 0) &&
      lockCharts(locks.history),
  ],
  empty: ({ locks }) => locks
    ? !locks.error && empty("No lock is held", "Each is listed here with its holder and waiters.")
    : empty("Locks are not being watched", "Start ", code("xatm serve"), " with ",
      code("--lock-server URL"), " to see them."),
};
