// What every page uses: elements, requests and remembered state.

/** An element. Children that are strings become text nodes, so users' words can never be markup. */
export function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child || child === 0));
  return element;
}

export function table(header, rows) {
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  return el("table", {}, el("thead", {}, row("th", header)), el("tbody", {}, rows.map((cells) => row("td", cells))));
}

export const card = (title, ...children) => el("section.card", {}, el("h2", {}, title), ...children);
export const quiet = (text) => el("p.quiet", {}, text);
export const key = (name) => el("kbd", {}, name);
export const fixed = (value) => (value == null ? "–" : value.toFixed(2));
export const pairLink = (a, b) => `#compare?${new URLSearchParams({ a, b })}`;
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Wordings that differ only in case, spacing or underscores name the same axis. */
export const plain = (wording) => wording.normalize("NFKC").toLowerCase().replace(/[\s_]+/g, " ").trim();

export function complain(error) {
  const banner = document.querySelector("#problem");
  banner.textContent = error?.message ?? "";
  banner.hidden = !error;
}

async function request(path, options) {
  const reply = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The app does not answer, so that was not saved. Start `fpl annotate` again, then repeat it.");
  });
  if (reply.ok) return reply.json();
  const { error } = await reply.json().catch(() => ({}));
  throw new Error(error ?? `The app failed (${reply.status}). Its terminal says why.`);
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

export async function send(path, body = {}, method = "POST") {
  return request(path, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

/** An object that `save` writes to the browser's storage. */
export function remembered(storage, name, defaults) {
  const state = { ...defaults, ...JSON.parse(storage.getItem(name)) };
  return Object.assign(state, { save: () => storage.setItem(name, JSON.stringify(state)) });
}

/** Calls `actions[event.key]` for keys pressed outside a text field, until `signal` aborts. */
export function onKeys(actions, signal) {
  const handle = (event) => {
    const letter = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const name = event.ctrlKey || event.metaKey ? `Ctrl+${letter}` : letter;
    const isTyping = event.target.matches("input:not([type=range]), select, dialog *");
    const isPressing = ["Enter", " "].includes(name) && event.target.matches("a, button, summary, tr");
    if (isTyping || isPressing || event.altKey || !Object.hasOwn(actions, name)) return;
    event.preventDefault();
    if (!event.repeat || name.startsWith("Arrow")) actions[name](event);
  };
  document.addEventListener("keydown", handle, { signal });
}
