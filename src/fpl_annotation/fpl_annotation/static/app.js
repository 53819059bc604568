// The frame around the pages: who is judging, and which page is open.

import { browse } from "./browse.js";
import { complain, el, fill, get } from "./common.js";
import { compare } from "./compare.js";
import { live } from "./live.js";
import { people } from "./people.js";
import { vocabulary } from "./vocabulary.js";

const PAGES = new Map(Object.entries({ compare, live, browse, vocabulary, people }));
const $ = (selector) => document.querySelector(selector);

const app = {
  annotator: sessionStorage.getItem("annotator") ?? localStorage.getItem("annotator") ?? "",
  project: null,
  async refresh() {
    this.project = await get("project", { annotator: this.annotator });
    const { name, own, judgements } = this.project;
    $("#project").textContent = name;
    $("#who").textContent = this.annotator;
    $("#tally").textContent = `${own.toLocaleString()} yours · ${judgements.toLocaleString()} in all`;
    $("a[href='#live']").hidden = !this.project.live;
  },
};

let leaving = new AbortController();

async function open() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  complain(null);
  await app.refresh();
  if (signal.aborted) return;
  if (!app.annotator) return askName();
  const [wanted, query] = location.hash.slice(1).split("?");
  const name = PAGES.has(wanted) ? wanted : "compare";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  const page = el(`div.${name}`);
  fill($("main"), page);
  document.activeElement.blur();
  await PAGES.get(name)(page, app, signal, new URLSearchParams(query));
}

function askName() {
  fill($("#people"), app.project.people.map((value) => el("option", { value })));
  $("#name").value = app.annotator;
  $("#welcome").showModal();
  $("#name").select();
}

$("#welcome form").onsubmit = () => {
  app.annotator = $("#name").value.trim();
  for (const storage of [sessionStorage, localStorage]) storage.setItem("annotator", app.annotator);
};
$("#welcome").onclose = open;
$("#who").onclick = askName;
// A button that kept the focus after a click would take Enter and Space for itself.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("hashchange", open);
addEventListener("unhandledrejection", (event) => complain(event.reason));
open();
