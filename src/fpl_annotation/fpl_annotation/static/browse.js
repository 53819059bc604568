// The page for looking through episodes by their scores.

import { scatter, trace } from "./charts.js";
import { complain, el, fill, fixed, get, onKeys, plain, quiet, sleep, table } from "./common.js";
import { axisField } from "./completion.js";
import { Player, videoOf } from "./player.js";

const PAGE = 100;
const FIRST_AXES = 6;
const FACTS = { id: "Episode", policy: "Policy", outcome: "Outcome", duration_s: "Seconds", judgements: "Answers" };

export async function browse(page, app, signal) {
  const { episodes, coverage, model } = await get("episodes");
  const player = new Player(signal);
  const columns = new Map(); // By question: { unit, values, low, high }.
  const [list, plot, viewer, limits] = [el("div.scroll"), el("div"), el("div.viewer"), el("div.line")];
  const search = el("input", { type: "search", placeholder: "Episode, policy, task or outcome", ariaLabel: "Search", oninput: draw });
  const pickers = ["Across", "Up"].map((ariaLabel) => el("select", { ariaLabel, onchange: draw }));
  let order = { value: (episode) => episode.id, name: "id", sign: 1 };
  let listed = PAGE;
  let selected;

  function passes(episode) {
    const words = [episode.id, episode.policy, episode.task, episode.outcome].join(" ").toLowerCase();
    const within = ({ values, low, high }) => (low === undefined || values.get(episode.id) >= low) && (high === undefined || values.get(episode.id) <= high);
    return words.includes(search.value.toLowerCase()) && [...columns.values()].every(within);
  }

  function inOrder(one, other) {
    const [a, b] = [one, other].map(order.value);
    return (a == null) - (b == null) || order.sign * ((a > b) - (a < b));
  }

  function heading(label, name, value, title = "") {
    const onclick = () => ((order = { name, value, sign: order.name === name ? -order.sign : -1 }), draw());
    return el("button.sort", { onclick, title }, label, order.name === name && (order.sign > 0 ? " ▲" : " ▼"));
  }

  function drawList(passing) {
    const shown = passing.sort(inOrder).slice(0, listed);
    const header = [
      ...Object.entries(FACTS).map(([name, label]) => heading(label, name, (episode) => episode[name])),
      ...[...columns].map(([axis, { values, unit }]) => heading(axis, `axis ${axis}`, (episode) => values.get(episode.id), unit)),
    ];
    const cells = (e) => [e.id, e.policy, e.outcome, e.duration_s.toFixed(1), e.judgements, ...[...columns.values()].map(({ values }) => fixed(values.get(e.id)))];
    const more = el("button", { onclick: () => ((listed += PAGE), draw()) }, `Show more of ${passing.length}`);
    fill(list, table(header, shown.map(cells)), passing.length > listed && more);
    list.querySelectorAll("tbody tr").forEach((row, index) => {
      const onclick = () => select(shown[index].id);
      Object.assign(row, { onclick, tabIndex: 0, ariaSelected: shown[index].id === selected, onkeydown: (event) => event.key === "Enter" && onclick() });
    });
  }

  function drawScatter(passing) {
    const axes = pickers.map((picker) => picker.value);
    const [across, up] = axes.map((axis) => columns.get(axis)?.values ?? new Map());
    const points = episodes.filter(({ id }) => across.has(id) && up.has(id)).map((e) => ({ id: e.id, x: across.get(e.id), y: up.get(e.id), dim: !passing.has(e) }));
    if (!points.length) return fill(plot, quiet("No episode has a value on both axes yet."));
    const labels = axes.map((axis) => `${axis} (${columns.get(axis).unit})`);
    fill(plot, scatter(points, labels, selected, select));
  }

  function draw() {
    const passing = episodes.filter(passes);
    drawScatter(new Set(passing));
    drawList(passing);
  }

  async function select(id) {
    const clip = episodes.find((episode) => episode.id === (selected = id));
    draw();
    const scores = await get(`traces/${encodeURIComponent(id)}`);
    if (selected !== id || signal.aborted) return;
    const traces = scores.map((score) => trace(score, clip.duration_s, (time) => player.pauseAt(time)));
    const tracks = clip.cameras.length ? [{ clip, video: videoOf(clip) }] : [];
    const screens = tracks.map(({ video }) => el("figure.screen", {}, video));
    const facts = [clip.task, clip.held_out && "held out", ...clip.flags].filter(Boolean).join(" · ");
    fill(viewer, el("h2", {}, id), quiet(facts), screens, tracks.length > 0 && player.controls, traces.map(({ element }) => element));
    player.onTime = (time) => traces.forEach(({ at }) => at(time));
    player.show(tracks);
  }

  async function addColumn(axis) {
    if (columns.has(axis)) return;
    const column = { unit: "", values: new Map() };
    columns.set(axis, column);
    const bound = (end, placeholder) => {
      const oninput = ({ target }) => ((column[end] = target.value === "" ? undefined : target.valueAsNumber), draw());
      return el("input", { type: "number", step: 0.1, placeholder, ariaLabel: `${axis} ${placeholder}`, oninput });
    };
    limits.append(el("span.chip", {}, axis, bound("low", "from"), bound("high", "to")));
    pickers.forEach((picker, index) => picker.append(el("option", { value: axis, selected: columns.size === index + 1 }, axis)));
    while (!signal.aborted) {
      const { unit, values, pending } = await get("values", { axis });
      Object.assign(column, { unit, values: new Map(Object.entries(values)) });
      draw();
      if (!pending) return;
      await sleep(2000);
    }
  }

  const known = () => [...app.project.axes, ...app.project.wordings];
  const field = axisField("Add a column for any axis", known, (axis) => addColumn(plain(axis)));
  const gaps = coverage.gaps ? `; ${coverage.gaps} more will join them all up` : "";
  const progress = [
    el("progress", { max: coverage.episodes || 1, value: coverage.compared }),
    quiet(`${coverage.compared} of ${coverage.episodes} episodes compared in ${coverage.pairs} pairs${gaps}. ` + (model.name ? `Scores by ${model.name}.` : "Values are net wins until a reward model is trained.")),
  ];
  fill(
    page,
    el("section.card.filters", {}, progress, el("div.line", {}, search, field.element), limits),
    el("section.card.coverage", {}, el("div.line", {}, pickers, quiet("Tinted: no data")), plot),
    el("section.card.listing", {}, list),
    el("section.card.watching", {}, viewer),
  );
  if (model.problem) complain(new Error(model.problem));
  onKeys(player.keys, signal);
  draw();
  if (episodes.length) select(episodes[0].id);
  await Promise.all([...new Set([...model.axes, ...app.project.axes])].slice(0, FIRST_AXES).map(addColumn));
}
