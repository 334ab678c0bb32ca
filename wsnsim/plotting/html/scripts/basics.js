// What every page needs: its data, elements, numbers as words, the focus and the history.
// A page's scripts are joined into one module, so each sees the names of those before it.
// Text only ever goes in as text nodes, since names come from users' files.

const ARRAYS = { f8: Float64Array, f4: Float32Array, u2: Uint16Array, u1: Uint8Array };

function unpack(_, value) {
  if (!value?.packed) return value;
  const text = atob(value.bytes);
  const bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  const values = new ARRAYS[value.packed](bytes.buffer);
  if (!value.step) return values;
  return Float32Array.from(values, (k) => (k === value.missing ? NaN : value.low + k * value.step));
}

const find = (selector, within = document) => within.querySelector(selector);
const data = JSON.parse(find("#data").textContent, unpack);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const indices = (count) => [...Array(count).keys()];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Return the index below `count` at the least `distance`, if that is within `reach`, or null. */
function nearest(count, distance, reach = Infinity) {
  let best = null;
  for (let k = 0; k < count; k++) {
    const gap = distance(k);
    if (gap < reach) [best, reach] = [k, gap];
  }
  return best;
}

function number(value, digits = 5) {
  if (Number.isNaN(value)) return "–";
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "-∞";
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) {
    return Number(value.toPrecision(digits)).toExponential().replace("+", "");
  }
  const rounded = size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
  return (rounded + 0).toLocaleString("en-US", { maximumSignificantDigits: 15 });
}

const measure = (value, unit, digits) =>
  Number.isNaN(value) ? "–" : `${number(value, digits)} ${unit}`.trim();
/** Return a point in words. A flat site has no `z`. */
function position(x, y, z) {
  return `(${(z === undefined ? [x, y] : [x, y, z]).map((v) => +v.toFixed(3)).join(", ")}) m`;
}

/** Return where the `k`th of some nodes is. Those on one mast are drawn a little apart from it. */
const positionOf = ({ x, y, mast }, k) => position(x[k], (mast?.y ?? y)[k], mast?.z[k]);

/** Return a value with the decimal prefix that suits it, as in 1.2 MB. */
function prefixed(value, unit, digits = 3) {
  const power = clamp(Math.floor(Math.log10(Math.abs(value) || 1) / 3), -2, 4);
  return measure(
    value / 1000 ** power,
    ["µ", "m", "", "k", "M", "G", "T"][power + 2] + unit,
    digits,
  );
}

/** Return text in pieces, so that a line breaks between its words and never inside a number. */
const unbroken = (text) =>
  text.split(/( )/).map((word) => (word === " " ? word : html("span", { class: "word" }, word)));

/** Return a list of [label, value, optional swatch] rows. One that is not an array is left out. */
function definitions(rows) {
  const cells = rows
    .filter(Array.isArray)
    .flatMap(([label, value, swatch]) => [
      html("dt", {}, swatch, ...unbroken(label)),
      html("dd", {}, value),
    ]);
  return html("dl", { class: "definitions" }, ...cells);
}

/** Fill `bar` with a button for each label, of which one is pressed, and choose the first. */
function tabs(bar, labels, choose) {
  const press = (label) => {
    buttons.forEach((button, k) => button.setAttribute("aria-pressed", labels[k] === label));
    choose(label);
  };
  const buttons = labels.map((label) => html("button", { onclick: () => press(label) }, label));
  bar.replaceChildren(...buttons);
  bar.hidden = labels.length < 2;
  press(labels[0]);
}

/** Call `redraw` when an element's width or the colour scheme changes, and for the printer. */
function whenResized(element, redraw) {
  let width = element.clientWidth;
  new ResizeObserver(() => {
    if (width === element.clientWidth) return;
    width = element.clientWidth;
    requestAnimationFrame(redraw);
  }).observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  matchMedia("print").addEventListener("change", redraw);
}

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  const unfold = (open) => folded.forEach((details) => (details.open = open));
  unfold(true);
  addEventListener("afterprint", () => unfold(false), { once: true });
});

find("#print")?.addEventListener("click", () => print());

// In a notebook's frame, a link to a section would load the notebook's own address.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const section = fill(find(link.getAttribute("href")), { tabindex: -1 }, []);
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  });
}

const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey;

let pointedAt = null;
/** Say whether the pointer gave an element the focus, and not the keyboard. */
const wasPointedAt = (element) => element.contains(pointedAt);
addEventListener("pointerdown", ({ target }) => (pointedAt = target.closest("svg") ?? target), true);
addEventListener("focusin", ({ target }) => wasPointedAt(target) || (pointedAt = null));
addEventListener("keydown", ({ key }) => key === "Tab" && (pointedAt = null), true);

/**
 * Keep the values of some controls in the history, and put them back if Back led here. The browser
 * is told not to, since it would change the controls and leave the maps as they were.
 */
function keepInHistory(...ids) {
  const controls = ids.map((id) => find(`#${id}`)).filter(Boolean);
  if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") {
    for (const control of controls.filter(({ id }) => history.state?.[id] !== undefined)) {
      control.value = history.state[control.id];
      if (control.selectedIndex < 0) control.selectedIndex = 0;
      control.dispatchEvent(new Event(control.type === "range" ? "input" : "change"));
    }
  }
  addEventListener("beforeunload", () =>
    history.replaceState(Object.fromEntries(controls.map(({ id, value }) => [id, value])), ""),
  );
}
