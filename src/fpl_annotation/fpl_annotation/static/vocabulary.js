// The page on which a person says which wordings are one axis.

import { card, complain, el, fill, get, quiet, send, table } from "./common.js";

export async function vocabulary(page, app) {
  const [suggested, listed, manual] = [el("div", {}, quiet("Looking…")), el("div"), el("div.line")];
  const quoted = (text) => el("q", { dir: "auto" }, text);

  async function decide(wording, question, relation) {
    await send("vocabulary", { wording, question, relation, annotator: app.annotator });
    complain(null);
    await draw();
  }

  function suggestion({ wording, question, reversed, doubt, compared, matching }) {
    const button = (kind, label, ...decision) => el(`button${kind}`, { onclick: () => decide(...decision) }, label);
    const relation = reversed ? "reversed" : "same";
    const evidence = compared ? `${matching} of ${compared} answers fit.` : "No answers to compare yet.";
    return el(
      "div.suggestion",
      {},
      el("div", {}, quoted(wording), reversed ? " is the reverse of " : " is the same as ", quoted(question), doubt && "?", quiet(`${doubt ?? ""} ${evidence}`)),
      el(
        "div.line",
        {},
        button(doubt ? "" : ".primary", ["Merge as ", quoted(question)], wording, question, relation),
        button("", ["Merge as ", quoted(wording)], question, wording, relation),
        button("", "Keep apart", wording, question, "apart"),
      ),
    );
  }

  function axisRow({ question, wordings }) {
    const chip = ({ wording, reversed, judgements }) => {
      const detach = el("button.drop", { title: "Make it an axis of its own", onclick: () => decide(wording, question, "apart") }, "×");
      return el("span.chip", {}, reversed && el("em", {}, "reversed "), wording, el("small", {}, judgements), wording !== question && detach);
    };
    return [el("strong", {}, question), wordings.map(chip)];
  }

  function drawManual(questions) {
    const options = () => questions.map((value) => el("option", { value }, value));
    const wording = el("select", { ariaLabel: "Axis" }, options());
    const relation = el("select", { ariaLabel: "Direction" }, el("option", { value: "same" }, "is the same as"), el("option", { value: "reversed" }, "is the reverse of"));
    const question = el("input", { ariaLabel: "Question", placeholder: "another axis, or new words", maxLength: 200 });
    question.setAttribute("list", "questions");
    const merge = el("button", { onclick: () => decide(wording.value, question.value, relation.value) }, "Merge");
    fill(manual, wording, relation, question, el("datalist", { id: "questions" }, options()), merge);
  }

  async function draw() {
    const axes = await get("vocabulary");
    fill(listed, table(["Higher is better", "Wordings"], axes.map(axisRow)));
    drawManual(axes.map((axis) => axis.question));
    const { suggestions, problem } = await get("suggestions");
    const [sure, doubtful] = [false, true].map((wanted) => suggestions.filter((each) => Boolean(each.doubt) === wanted));
    const summary = el("summary", {}, `${doubtful.length} doubtful, which stay apart`);
    fill(
      suggested,
      sure.length ? sure.map(suggestion) : quiet("Nothing needs merging."),
      doubtful.length > 0 && el("details", {}, summary, doubtful.map(suggestion)),
      problem && quiet(problem),
    );
  }

  fill(
    page,
    card("Suggestions", suggested),
    card("Axes", quiet("Answers keep the words that were typed, so any merge can be taken back."), listed),
    card("Merge or rename", manual),
  );
  await draw();
}
