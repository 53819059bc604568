// One person's run through pairs: the pair on screen, the preloaded one, the axes and what can be undone.

import { get, plain, remembered, send } from "./common.js";
import { release, videoOf } from "./player.js";

const FIRST_AXES = 6;
const MAX_AXES = 64;
const REMEMBERED = 100;
const names = (pair) => [pair.a.id, pair.b.id];
const withVideos = (pair) => pair && { ...pair, videos: [videoOf(pair.a), videoOf(pair.b)] };

export class Round {
  pair = null;
  /** This pair's saved answers, by plain wording. */
  answers = new Map();
  rows = [];
  row = 0;
  #ahead = null;

  constructor(app, signal) {
    const name = JSON.stringify([app.project.key, app.annotator]);
    this.annotator = app.annotator;
    this.habits = remembered(localStorage, name, { axes: app.project.axes.slice(0, FIRST_AXES) });
    this.trail = remembered(sessionStorage, name, { pairs: [], place: -1, undo: [] });
    signal.addEventListener("abort", () => this.#ahead?.then((pair) => pair?.videos.forEach(release)));
  }

  /** Open the pair of `ids`, or else the one that was on screen before a reload. */
  async start(ids) {
    try {
      await (ids ? this.#visit(ids) : this.#goTo(this.trail.place));
    } catch (error) {
      if (ids) throw error;
      Object.assign(this.trail, { pairs: [], place: -1, undo: [] }); // Its episodes are gone.
    }
    if (!this.pair) await this.next();
    this.#ahead ??= this.#fetch();
  }

  async next() {
    const { trail } = this;
    if (trail.place + 1 < trail.pairs.length) return this.#goTo(trail.place + 1);
    // Passing a pair over is stored too, so that it does not come back.
    if (this.pair && !this.answers.size && this.rows.length) await this.#save(this.rows[0], "skip");
    const pair = (await this.#ahead) ?? withVideos(await this.#ask());
    if (pair) trail.pairs = [...trail.pairs, names(pair)].slice(-REMEMBERED);
    trail.place = trail.pairs.length - (pair ? 1 : 0);
    this.#show(pair);
    this.#ahead = pair && this.#fetch();
  }

  back() {
    return this.#goTo(this.trail.place - 1);
  }

  async answer(winner, row = this.row) {
    const axis = this.rows[row];
    if (!this.pair || axis === undefined) return;
    const before = this.answers.get(plain(axis)) ?? null;
    await this.#save(axis, winner);
    if (before !== winner) this.trail.undo = [...this.trail.undo, [names(this.pair), axis, before]].slice(-REMEMBERED);
    this.trail.save();
    this.row = winner ? row + 1 : row;
  }

  async undo() {
    if (!this.trail.undo.length) return;
    const [ids, axis, before] = this.trail.undo.at(-1);
    if (!this.pair || names(this.pair).join("/") !== ids.join("/")) await this.#visit(ids);
    await this.#save(axis, before);
    this.trail.undo.pop();
    this.trail.save();
    this.row = this.#rowOf(axis);
  }

  move(by) {
    this.row = Math.max(0, Math.min(this.row + by, this.rows.length - 1));
  }

  addAxis(axis) {
    if (this.rows.length >= MAX_AXES) throw new Error(`A pair takes up to ${MAX_AXES} axes. Put one away with X.`);
    this.row = this.#rowOf(axis);
    if (!this.habits.axes.some((known) => plain(known) === plain(axis))) this.habits.axes.push(axis);
    this.habits.save();
  }

  /** Stop asking about an axis. Its answers stay. */
  dropAxis(row = this.row) {
    const [axis = ""] = this.rows.splice(row, 1);
    this.habits.axes = this.habits.axes.filter((known) => plain(known) !== plain(axis));
    this.habits.save();
    this.move(0);
  }

  #rowOf(axis) {
    const row = this.rows.findIndex((known) => plain(known) === plain(axis));
    return row < 0 ? this.rows.push(axis) - 1 : row;
  }

  async #save(axis, winner) {
    const [a, b] = names(this.pair);
    const seconds = Math.round((performance.now() - this.shownAt) / 100) / 10;
    await send("answer", { annotator: this.annotator, a, b, axis, winner, seconds }, "PUT");
    if (winner) this.answers.set(plain(axis), winner);
    else this.answers.delete(plain(axis));
  }

  #ask() {
    return send("next", { annotator: this.annotator, holding: this.trail.pairs, axes: this.habits.axes.slice(0, MAX_AXES) });
  }

  #fetch() {
    return this.#ask().then(withVideos, () => null);
  }

  #visit(ids) {
    const { trail } = this;
    const place = trail.pairs.findLastIndex((pair) => pair.join("/") === ids.join("/"));
    return place < 0 ? this.#goTo(trail.pairs.length, ids) : this.#goTo(place);
  }

  async #goTo(place, ids = this.trail.pairs[place]) {
    if (!ids) return;
    const pair = await get("pair", { annotator: this.annotator, a: ids[0], b: ids[1] });
    this.trail.pairs[place] = ids;
    this.trail.place = place;
    this.#show(withVideos(pair));
  }

  #show(pair) {
    const given = pair?.answers ?? [];
    this.pair = pair;
    this.shownAt = performance.now();
    this.answers = new Map(given.map(([axis, winner]) => [plain(axis), winner]));
    this.rows = [...this.habits.axes];
    for (const [axis] of given) this.#rowOf(axis);
    this.row = Math.max(0, this.rows.findIndex((axis) => !this.answers.has(plain(axis))));
    this.trail.save();
  }
}
