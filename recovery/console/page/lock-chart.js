// Recent waits and holds, as two charts over one stretch of time.

import { h } from "./dom.js";

/** @typedef {{label: string, field: Exclude<keyof LockSample, "time">, colour: string}} Line */

const clock = (/** @type {number | string} */ ms) => new Date(ms).toISOString().slice(11, 19);

/** @type {Set<import("chart.js").Chart<"line">>} */
const charts = new Set();

/** @type {(canvas: HTMLCanvasElement, history: LockSample[], lines: Line[]) => void} */
function plot(canvas, history, lines) {
  if (typeof Chart === "undefined") return; // Its script has yet to load.
  for (const chart of charts) {
    if (!chart.canvas.isConnected && charts.delete(chart)) chart.destroy();
  }
  const chart = [...charts].find((one) => one.canvas === canvas) ??
    new Chart(canvas, { type: "line", data: { datasets: lines.map(() => ({ data: [] })) } });
  charts.add(chart);

  const style = getComputedStyle(canvas);
  const [color, rule, ...colours] = ["--muted", "--rule", ...lines.map(({ colour }) => colour)]
    .map((name) => style.getPropertyValue(name));
  const times = history.map(({ time }) => Date.parse(time));
  lines.forEach(({ label, field }, at) => Object.assign(chart.data.datasets[at], {
    label,
    data: history.map((sample, index) => ({ x: times[index], y: sample[field] })),
    stepped: field !== "longest_hold_seconds",
    borderColor: colours[at],
    borderDash: at > 0 ? [5, 3] : [],
    order: -at, // Where they meet, the dashes lie on top.
    borderWidth: 2,
    pointRadius: 0,
  }));
  chart.options = {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    plugins: {
      legend: { align: "start", reverse: true, labels: { color, boxWidth: 20, boxHeight: 0 } },
      tooltip: { callbacks: { title: ([{ parsed }]) => `${clock(parsed.x)} UTC` } },
    },
    scales: {
      x: { type: "linear", min: times[0], max: times.at(-1), grid: { display: false },
        ticks: { color, callback: clock, maxTicksLimit: 4, maxRotation: 0, precision: -3 } },
      y: { min: 0, grace: "10%", grid: { color: rule, drawBorder: false },
        ticks: { color, precision: 0, maxTicksLimit: 5 } },
    },
  };
  chart.update();
}

/** @type {(history: LockSample[], lines: Line[]) => Sketch} */
function figure(history, lines) {
  const peaks = lines.map(({ label, field }) =>
    `${label}: at most ${Math.round(Math.max(...history.map((sample) => sample[field])))}`);
  return h("div", { class: "chart" }, h("canvas",
    { role: "img", "aria-label": peaks.join(". "),
      drawn: (canvas) => plot(canvas, history, lines) }));
}

export const lockCharts = (/** @type {LockSample[]} */ history) => h("section", { key: "charts" },
  h("h2", {}, "Recent waits and holds ", h("small", {}, "times in UTC")),
  h("div", { class: "card charts" },
    figure(history, [
      { label: "Locks held", field: "held", colour: "--accent" },
      { label: "Waiters", field: "waiting", colour: "--warn" },
    ]),
    figure(history, [
      { label: "Longest hold, in seconds", field: "longest_hold_seconds", colour: "--accent" },
    ])));
