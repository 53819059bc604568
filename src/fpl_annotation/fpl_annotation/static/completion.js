// A field for an axis in any words, which offers the wordings that are in use.

import { el, fill, plain } from "./common.js";

const MOST = 6;

/** Enter takes what is in the field. Tab and the arrows put an offer there first, so nothing is chosen unasked. */
export function axisField(placeholder, known, onChoose) {
  const input = el("input", { placeholder, ariaLabel: placeholder, maxLength: 200, autocomplete: "off" });
  const list = el("ul.offers", { role: "listbox" });
  let offers = [];
  let place = -1;

  function draw() {
    const item = (text, index) => {
      const onpointerdown = (event) => (event.preventDefault(), choose(text));
      return el("li", { role: "option", ariaSelected: index === place, onpointerdown }, text);
    };
    fill(list, offers.map(item));
  }

  function offer() {
    const typed = plain(input.value);
    const matching = known().filter((wording) => wording.includes(typed));
    offers = matching.sort((a, b) => b.startsWith(typed) - a.startsWith(typed)).slice(0, MOST);
    place = -1;
    draw();
  }

  function choose(text) {
    input.value = "";
    input.blur();
    if (plain(text)) onChoose(text);
  }

  input.onfocus = input.oninput = offer;
  input.onblur = () => fill(list);
  input.onkeydown = (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1, Tab: input.value && !event.shiftKey ? 1 : 0 }[event.key];
    if (event.isComposing) return;
    if (event.key === "Enter" || event.key === "Escape") choose(event.key === "Enter" ? input.value : "");
    else if (move && offers.length) {
      place = ((place < 0 && move < 0 ? 0 : place) + move + offers.length) % offers.length;
      input.value = offers[place];
      draw();
    } else return;
    event.preventDefault();
  };
  return { element: el("div.field", {}, input, list), input };
}
