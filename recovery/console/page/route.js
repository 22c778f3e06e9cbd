// The reader's place, which lives in the address so that it can be shared.

/** @type {() => Route} */
export function currentRoute() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [view, search, item] = ["view", "search", "item"].map((name) => given.get(name) ?? "");
  return { view: view || "overview", search, item };
}

export const href = (/** @type {Partial<Route>} */ route) =>
  `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;
