// Numbers, times and names, as words.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

export const number = (/** @type {number} */ value) =>
  (value < 10 ? rough : whole).format(value);

/** @type {(count: number, one: string, many?: string) => string} */
export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

export function span(/** @type {number | null} */ seconds) {
  if (seconds === null) return "unknown";
  const all = Math.max(0, Math.round(seconds));
  const [days, hours, minutes] = [all / 86400, (all / 3600) % 24, (all / 60) % 60].map(Math.floor);
  if (days > 0) return `${days} d ${hours} h`;
  if (hours > 0) return `${hours} h ${minutes} min`;
  return minutes > 0 ? `${minutes} min ${all % 60} s` : `${all} s`;
}

export function latency(/** @type {number | null} */ seconds) {
  if (seconds === null) return "–";
  return seconds < 1 ? `${number(seconds * 1000)} ms` : `${number(seconds)} s`;
}

/** By the server's clock, which the reader's need not match.
 * @type {(time: string, view: View) => string} */
export const ago = (time, view) =>
  `${span((Date.parse(view.scanned) - Date.parse(time)) / 1000)} ago`;

export const moment = (/** @type {string} */ time) => time.replace("T", " ").replace("Z", " UTC");

export const process = (/** @type {{host: string | null, pid: number | null}} */ { host, pid }) =>
  pid === null ? "a process that is not on record" : `pid ${pid} on ${host}`;

export const sentence = (/** @type {string} */ text) =>
  text.replace(/^(?!xatm)[a-z](?=[a-z]*[ ,:;])/, (first) => first.toUpperCase())
    .replace(/[^.!?]$/, "$&.");

/** @type {Record<string, string>} */
const patterns = {
  saga: "Saga",
  tcc: "TCC",
  undo: "Undo run",
  message: "Message",
  half_message: "Half message",
  notification: "Notification",
};

export const work = (/** @type {Parked | Run} */ { pattern, name }) =>
  `${patterns[pattern] ?? pattern}${name && ` “${name}”`}`;
