// The page on which pairs are judged.

import { complain, el, fill, key, onKeys, plain, quiet } from "./common.js";
import { axisField } from "./completion.js";
import { Player } from "./player.js";
import { Round } from "./round.js";

const CHOICES = { a: "A", tie: "Tie", b: "B", skip: "Skip" };
const HELP = [
  [["A", "B"], "answer"],
  [["T"], "tie"],
  [["S"], "cannot tell"],
  [["↑", "↓"], "axis"],
  [["/"], "new axis"],
  [["X"], "put axis away"],
  [["Del"], "clear answer"],
  [["Space"], "pause"],
  [["←", "→"], "frame"],
  [["R"], "replay"],
  [["−", "+"], "rate"],
];
const LOOK_AGAIN_MS = 2000;

export async function compare(page, app, signal, query) {
  const round = new Round(app, signal);
  const player = new Player(signal);
  const task = el("h1.task");
  const screens = el("div.screens");
  const rows = el("ol.axes");
  let shown;
  let queue = Promise.resolve();

  // One action at a time, so that however fast the keys come, each answer lands on the pair that it was meant for.
  const act = (action) => () => {
    queue = queue.then(() => signal.aborted || action()).catch(complain).then(draw);
  };
  const saving = (action) => act(async () => (await action(), complain(null), void app.refresh()));
  const [next, back, undo] = [act(() => round.next()), act(() => round.back()), saving(() => round.undo())];
  const answer = (winner, row) => saving(() => round.answer(winner, row));
  const known = () => [...app.project.axes, ...app.project.wordings];
  const field = axisField("Add an axis, in your own words", known, (axis) => act(() => round.addAxis(axis))());
  const onward = el("button.primary", { onclick: next }, "Next ", key("Enter"));

  function drawPair({ a, b, videos }) {
    const screen = (side, index) => el(`figure.screen.${side}`, {}, el("figcaption", {}, CHOICES[side]), videos[index]);
    fill(task, a.task === b.task ? a.task : `A: ${a.task} · B: ${b.task}`);
    fill(screens, ["a", "b"].map(screen));
    player.show([a, b].map((clip, index) => ({ clip, video: videos[index] })));
  }

  function drawRow(axis, row) {
    const given = round.answers.get(plain(axis));
    const choice = ([winner, label]) =>
      el(`button.${winner}`, { tabIndex: -1, ariaPressed: given === winner, onclick: answer(given === winner ? null : winner, row) }, label);
    const drop = el("button.drop", { tabIndex: -1, title: "Put this axis away", onclick: act(() => round.dropAxis(row)) }, "×");
    const choices = el("span.choices", {}, Object.entries(CHOICES).map(choice));
    return el("li", { ariaCurrent: row === round.row }, el("span.wording", { dir: "auto" }, axis), choices, drop);
  }

  function draw() {
    if (signal.aborted) return;
    if (round.pair !== shown && (shown = round.pair)) drawPair(shown);
    if (!round.pair) {
      player.show([]);
      fill(task, "Nothing to compare");
      fill(screens, quiet("There is no pair that you have not seen. New episodes will appear here as they are recorded."));
    }
    page.classList.toggle("empty", !round.pair);
    const advice = el("li.advice", {}, "Watch both. Then press / and name something that differs, such as “speed”.");
    fill(rows, round.rows.length ? round.rows.map(drawRow) : advice);
    rows.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
    onward.classList.toggle("due", round.rows.length > 0 && round.row >= round.rows.length);
  }

  const steps = [el("button", { onclick: back }, "Back ", key("⌫")), el("button", { onclick: undo }, "Undo ", key("U")), onward];
  const help = el("p.help", {}, HELP.map(([names, what]) => el("span", {}, names.map(key), ` ${what}`)));
  fill(
    page,
    el("section.stage", {}, task, screens, player.controls),
    el("section.panel", {}, el("h2", {}, "Which shows more…"), rows, field.element, el("div.steps", {}, steps), help),
  );
  onKeys(
    {
      ...player.keys,
      ...{ a: answer("a"), b: answer("b"), t: answer("tie"), s: answer("skip"), Delete: answer(null) },
      ...{ Enter: next, Backspace: back, u: undo, "Ctrl+z": undo },
      ArrowUp: act(() => round.move(-1)),
      ArrowDown: act(() => round.move(1)),
      x: act(() => round.dropAxis()),
      "/": () => field.input.focus(),
    },
    signal,
  );
  history.replaceState(null, "", "#compare");
  act(() => round.start(query.has("a") && [query.get("a"), query.get("b")]))();
  const timer = setInterval(() => round.pair || act(() => round.pair || round.next())(), LOOK_AGAIN_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
}
