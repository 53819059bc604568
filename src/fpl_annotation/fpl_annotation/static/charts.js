// A scatter of two axes, and the reward trace of one episode.

import { el, fill } from "./common.js";

const CELLS = 6;
const MOST_DOTS = 3000;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

/** A function from the range of `values` to 0..1. */
function scale(values) {
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  return Object.assign((value) => (high > low ? (value - low) / (high - low) : 0.5), { low, high });
}

/** `points` are `{ id, x, y, dim }`. Cells that hold no episode are tinted. */
export function scatter(points, labels, selected, onPick) {
  const [left, top, width, height] = [38, 8, 352, 232];
  const [x, y] = ["x", "y"].map((name) => scale(points.map((point) => point[name])));
  const cell = (share) => Math.min(CELLS - 1, Math.floor(share * CELLS));
  const taken = new Set(points.map((point) => cell(x(point.x)) + CELLS * cell(1 - y(point.y))));
  const cells = Array.from({ length: CELLS ** 2 }, (_, index) => {
    const size = { width: width / CELLS, height: height / CELLS };
    const corner = { x: left + (index % CELLS) * size.width, y: top + Math.floor(index / CELLS) * size.height };
    return shape("rect", { ...corner, ...size, class: taken.has(index) ? "cell" : "cell gap" });
  });
  const stride = Math.ceil(points.length / MOST_DOTS);
  const dot = (point) => {
    const centre = { cx: left + x(point.x) * width, cy: top + (1 - y(point.y)) * height };
    const look = point.id === selected ? { r: 6, class: "dot chosen" } : { r: 3, class: point.dim ? "dot dim" : "dot" };
    return Object.assign(shape("circle", { ...centre, ...look }, shape("title", {}, point.id)), { onclick: () => onPick(point.id) });
  };
  const dots = [...points.filter((p, index) => index % stride === 0 && p.id !== selected), ...points.filter((p) => p.id === selected)];
  const text = (words, at, down, anchor, more) => shape("text", { x: at, y: down, "text-anchor": anchor, ...more }, words);
  const [right, bottom] = [left + width, top + height];
  return shape(
    "svg",
    { viewBox: "0 0 400 264", class: "scatter", role: "img", "aria-label": labels.join(" against ") },
    cells,
    dots.map(dot),
    [text(x.low.toFixed(1), left, bottom + 16, "start"), text(x.high.toFixed(1), right, bottom + 16, "end")],
    [text(y.low.toFixed(1), left - 6, bottom, "end"), text(y.high.toFixed(1), left - 6, top + 9, "end")],
    text(labels[0], left + width / 2, bottom + 17, "middle", { class: "label" }),
    text(labels[1], -top - height / 2, 24, "middle", { class: "label", transform: "rotate(-90)" }),
  );
}

/** The score so far against time, with a cursor that `at` moves. */
export function trace(score, duration, onSeek) {
  let total = 0;
  const sums = score.trace.map((value) => (total += value));
  const y = scale([0, ...sums]);
  const across = (time) => (100 * time) / (duration || 1);
  const points = sums.map((sum, step) => `${across(score.times[step])},${28 - 26 * y(sum)}`).join(" ");
  const grade = score.level ? `: ${score.level} of 5, ${Math.round(100 * score.confidence)}% sure` : "";
  const cursor = shape("line", { y1: 0, y2: 30, class: "cursor" });
  const plot = shape("svg", { viewBox: "0 0 100 30", preserveAspectRatio: "none" }, shape("polyline", { points }), cursor);
  plot.onclick = (event) => onSeek((duration * event.offsetX) / plot.getBoundingClientRect().width);
  return {
    element: el("div.trace", {}, el("span", {}, score.axis + grade), plot, el("output", {}, score.z.toFixed(2))),
    at: (time) => ["x1", "x2"].forEach((end) => cursor.setAttribute(end, across(time))),
  };
}
