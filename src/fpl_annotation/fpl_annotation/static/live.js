// The page that runs two rollouts on the robot and then opens them as a pair.

import { card, complain, el, fill, get, pairLink, quiet, remembered, send, sleep } from "./common.js";

export async function live(page, app, signal) {
  const { annotator } = app;
  const { policies, profiles } = await get("live/contenders");
  const chosen = remembered(sessionStorage, `live-${app.project.key}`, { contenders: [{}, {}] });
  const button = (kind, label, path, body) =>
    el(`button${kind}`, { onclick: () => (complain(null), send(`live/${path}`, body).then(look)) }, label);
  let drawn;

  function picker(contender, what, names) {
    const options = ["", ...names].map((value) => el("option", { value, selected: value === contender[what] }, value || "as running"));
    const onchange = (event) => ((contender[what] = event.target.value), chosen.save());
    return el("label", {}, what, el("select", { onchange }, options));
  }

  function setUp() {
    const { contenders } = chosen;
    return card(
      "Run two policies or profiles",
      quiet("They run in a random order, and you judge them without knowing which was which."),
      contenders.map((each) => el("div.line", {}, picker(each, "policy", policies), picker(each, "profile", profiles))),
      button(".primary", "Prepare", "begin", { annotator, contenders }),
    );
  }

  function underWay({ phase, operator, episodes, problem }) {
    const title = `Rollout ${episodes.length + 1} of 2`;
    if (phase === "running") return card(title, el("p", {}, "The arm is moving."), button(".danger", "Stop", "stop"));
    const go = button(".primary", "The scene is reset: start", "go", { annotator, step: episodes.length });
    return card(
      title,
      problem && el("p.warning", {}, problem),
      el("p", {}, operator === annotator ? "Reset the scene and stand clear. The arm will move home, then start." : `${operator} is at the robot.`),
      el("div.line", {}, operator === annotator && go, button("", "Cancel", "cancel")),
    );
  }

  async function look() {
    const status = await get("live/status");
    if (signal.aborted || drawn === (drawn = JSON.stringify(status))) return;
    if (status.phase === "ready" && status.operator === annotator) {
      await send("live/cancel");
      location.hash = pairLink(...status.episodes);
    } else fill(page, ["idle", "ready"].includes(status.phase) ? setUp() : underWay(status));
  }

  while (!signal.aborted) await look().catch(complain).then(() => sleep(400));
}
