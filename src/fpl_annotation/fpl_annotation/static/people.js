// The page that shows agreement, disputes and one's own latest answers.

import { card, el, fill, fixed, get, pairLink, quiet, table } from "./common.js";

const COLUMNS = ["Answers", "Compared", "Agreement", "Kappa"];
const figures = (row) => [row.name, row.judgements, row.compared, fixed(row.agreement), fixed(row.kappa)];
const link = (label, a, b) => el("a", { href: pairLink(a, b) }, label);
const span = ([, part]) => (part ? `${part[0]} to ${part[1]} s` : "whole");

export async function people(page, app) {
  const found = await get("people", { annotator: app.annotator });
  const person = (row) => [...figures(row), fixed(row.accuracy), el(row.weight < 0.5 ? "span.warning" : "span", {}, fixed(row.weight))];
  const dispute = ({ a, b, question, for_a, for_b, for_tie }) => [
    question,
    ...[for_a, for_b, for_tie].map((names) => names.join(", ")),
    a[1] || b[1] ? `${a[0]} (${span(a)}), ${b[0]} (${span(b)})` : link("Judge", a[0], b[0]),
  ];
  const own = (j) => [
    new Date(j.created).toLocaleString(),
    j.axis,
    j.winner.length === 1 ? j.winner.toUpperCase() : j.winner,
    !j.span_a && !j.span_b && link("Edit", j.episode_a, j.episode_b),
  ];
  fill(
    page,
    card(
      "People",
      quiet("Weight is what an answer counts for in training. It is estimated once three people have ten answers each."),
      table(["Name", ...COLUMNS, "Accuracy", "Weight"], found.people.map(person)),
    ),
    card("Axes", quiet("Low agreement often means that the words can be read in two ways."), table(["Axis", ...COLUMNS], found.axes.map(figures))),
    card(`Disputed (${found.disputed})`, el("div.scroll", {}, table(["Axis", "For A", "For B", "Tie", ""], found.disputes.map(dispute)))),
    card("Your latest answers", el("div.scroll", {}, table(["When", "Axis", "Answer", ""], found.own.map(own)))),
  );
}
