// Requests to the server, and the token that they carry.

const stored = "xatm-token";
const patienceMs = { view: 15_000, action: 120_000 };

export const hasToken = () => sessionStorage.getItem(stored) !== null;

export const setToken = (/** @type {string} */ token) => sessionStorage.setItem(stored, token);

/** Moves a token out of the address bar, and tells whether there was one. */
export function takeToken() {
  const parts = location.hash.slice(1).split("&");
  const given = parts.find((part) => part.startsWith("token="));
  if (given === undefined) return false;
  setToken(new URLSearchParams(given.replaceAll("+", "%2B")).get("token") ?? "");
  const rest = parts.filter((part) => !part.startsWith("token=")).join("&");
  history.replaceState(null, "", location.pathname + (rest && `#${rest}`));
  return true;
}

/** @type {(code: number, cause: string) => Answer<never>} */
const failure = (code, cause) => ({ ok: false, code, fault: { code: "", cause, remedy: "" } });

/** @type {(path: string, body: object | null) => Promise<Answer<any>>} */
async function request(path, body) {
  const token = sessionStorage.getItem(stored) ?? "";
  if (!/^[ -~]+$/.test(token)) return failure(401, "that is not a token");
  const giveUp = new AbortController();
  const timer = setTimeout(() => giveUp.abort(), body ? patienceMs.action : patienceMs.view);
  try {
    const response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: {
        Authorization: `Bearer ${token}`,
        ...(body && { "Content-Type": "application/json" }),
      },
      body: body && JSON.stringify(body),
      cache: "no-store",
      signal: giveUp.signal,
    });
    if (response.ok) return { ok: true, body: await response.json() };
    const fault = (await response.json().catch(() => null))?.error; // A proxy sends no JSON.
    return fault?.cause
      ? { ok: false, code: response.status, fault }
      : failure(response.status, `the server answered with status ${response.status}`);
  } catch {
    return failure(0, "the server does not answer");
  } finally {
    clearTimeout(timer);
  }
}

/** @type {() => Promise<Answer<View>>} */
export const fetchView = () => request("api/view", null);

/** @type {(action: Action) => Promise<Answer<Preview>>} */
export const preview = (action) => request("api/actions", action);

/** @type {(action: Action, confirm: string, reason: string) => Promise<Answer<Done>>} */
export const perform = (action, confirm, reason) =>
  request("api/actions", { ...action, confirm, reason });
