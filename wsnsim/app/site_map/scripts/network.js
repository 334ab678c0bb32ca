// The nodes, and the other marks of a map.
import { leaflet as L } from "nicegui-leaflet";

import { Links } from "./links.js";
import { toLatLng, toPoint } from "./scene.js";
import { snap } from "./snapping.js";

// By matplotlib's marker, in a box from −10 to 10.
const OUTLINES = {
  o: "M-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0",
  s: "M-6-6H6V6H-6Z",
  "^": "M0-8 8 6H-8Z",
  D: "M0-8 8 0 0 8-8 0Z",
  "*": "M0-7 1.8-2.5 6.7-2.2 2.9 1 4.1 5.7 0 3-4.1 5.7-2.9 1-6.7-2.2-1.8-2.5Z",
  P: "M-2-7H2V-2H7V2H2V7H-2V2H-7V-2H-2Z",
  X: "M-6-3-3-6 0-3 3-6 6-3 3 0 6 3 3 6 0 3-3 6-6 3-3 0Z",
};
const RACK = { words: "rack", d: "M-10-2H10V3H-10Z" };
const MOST_NAMES = 120;
const LINES = [0, 1, -1, 2, -2, 3]; // below its usual place, in the order in which a name tries them
const [LINE_HEIGHT, LETTER_WIDTH, LONGEST_NAME] = [13, 6.5, 132]; // pixels, as in site_map.css
const RISE = 0.1; // metres for each press of a key

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children);
  return element;
}

/** Set the attributes that differ, since even setting one to its own value has it styled anew. */
function update(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

function iconOf({ marker, colour, size, edge }, side, className, fill = colour) {
  const mark = OUTLINES[marker]
    ? svg("path", { d: OUTLINES[marker], fill, stroke: edge, "stroke-width": 1.5 / size })
    : svg("text", { x: -5, y: 7, fill, "font-size": 18 }, "?");
  const html = svg("svg", { viewBox: "-10 -10 20 20" }, mark);
  return L.divIcon({ html, className, iconSize: [side * size, side * size] });
}

/** Return the words and the path of each kind of mark that a map has. */
export function legendOf({ nodes, markers, symbols, legend, pinned, site }) {
  const entry = (name, words, look) => {
    const { marker, colour } = symbols[name];
    return { words, look, d: OUTLINES[marker], fill: colour, stroke: "#777" };
  };
  const used = Object.keys(markers).filter((name) => markers[name].x.length);
  const names = Object.keys(symbols).filter((it) => nodes.symbols?.includes(it) || used.includes(it));
  return [
    ...names.map((name) => entry(name, { off: "cut off", ...legend }[name] ?? name)),
    ...(site?.mounts.some(isFinite) ? [{ ...RACK, fill: site.colours.mount }] : []),
    ...(pinned?.includes(1) ? [entry("sensor", "pinned", "pinned")] : []),
    ...(site?.layers.length > 1 ? [entry("sensor", "at another height", "elsewhere")] : []),
  ];
}

export class Network {
  /** `view` is the component, which has the props and takes the events. */
  constructor(map, view) {
    Object.assign(this, { map, view, markers: new Map(), dragged: null });
    [this.links, this.marks] = [new Links(map), L.layerGroup().addTo(map)];
    map.on("zoomend", () => this.placeNames());
  }

  get ids() {
    return this.scene.ids;
  }

  /** Return where a node is. Those on one mast are drawn a little apart from it. */
  positionOf(row) {
    const { x, y, mast } = this.scene.nodes;
    return mast ? [x[row], mast.y[row], mast.z[row]] : [x[row], y[row]];
  }

  show(scene, layer) {
    Object.assign(this, { scene, layer });
    this.side = Math.max(7, Math.min(18, 170 / Math.sqrt(scene.ids.length || 1)));
    const kept = new Set(scene.ids);
    for (const [id, marker] of this.markers) {
      if (kept.has(id)) continue;
      if (marker.getElement() === document.activeElement) this.map.getContainer().focus();
      marker.remove();
      this.markers.delete(id);
    }
    scene.ids.forEach((id, row) => this.drawNode(id, row));
    this.placeNames();
    this.drawMarks();
    this.showSelection();
  }

  drawNode(id, row) {
    const { nodes, symbols, site, pinned } = this.scene;
    const [at, symbol] = [toLatLng([nodes.x[row], nodes.y[row]]), nodes.symbols[row]];
    const marker = this.markers.get(id) ?? this.addNode(id, at);
    if (id === this.dragged) return;
    if (marker.look !== (marker.look = `${symbol} ${this.side}`)) {
      marker.setIcon(iconOf(symbols[symbol], this.side, "site-map-node"));
    }
    if (!at.equals(marker.getLatLng(), 0)) marker.setLatLng(at);
    const element = marker.getElement();
    const gaps = site?.layers.map((z) => Math.abs(z - nodes.mast?.z[row])) ?? [];
    element.classList.toggle("elsewhere", gaps[this.layer] > Math.min(...gaps));
    element.classList.toggle("pinned", Boolean(pinned?.[row]));
    const name = this.view.names && this.ids.length <= MOST_NAMES ? nodes.names[row] : "";
    update(element, { "data-node": id, "data-name": name, "aria-label": this.describe(row) });
    if (element === document.activeElement) this.view.say(this.describe(row));
  }

  /** Move each name up or down until it covers no other. One that finds no room is left out. */
  placeNames() {
    const boxes = [];
    for (const marker of this.markers.values()) {
      const element = marker.getElement();
      if (!element.dataset.name) continue;
      const { x, y } = this.map.latLngToLayerPoint(marker.getLatLng());
      const right = x + Math.min(LETTER_WIDTH * element.dataset.name.length, LONGEST_NAME) + 6;
      const near = boxes.filter((box) => box.x < right && x < box.right);
      const isFree = (k) => near.every((box) => Math.abs(box.y - y - k * LINE_HEIGHT) >= LINE_HEIGHT);
      const line = LINES.find(isFree);
      if (line !== undefined) boxes.push({ x, right, y: y + line * LINE_HEIGHT });
      element.classList.toggle("crowded", line === undefined);
      element.style.setProperty("--down", `${(line ?? 0) * LINE_HEIGHT}px`);
    }
  }

  addNode(id, at) {
    const { view, map } = this;
    const options = { icon: L.divIcon(), draggable: view.movable, autoPanOnFocus: false };
    const marker = L.marker(at, options).addTo(map);
    const report = (name) => view.$emit(name, { id, point: snap(map, toPoint(marker.getLatLng())) });
    marker.on({
      click: () => this.focus(id),
      mousemove: () => view.say(this.describe(this.ids.indexOf(id))),
      keydown: ({ originalEvent }) => this.press(id, originalEvent),
      dragstart: () => {
        this.dragged = id;
        this.focus(id);
      },
      drag: () => {
        this.drawLinks();
        report("drag");
      },
      dragend: () => {
        this.dragged = null;
        view.skipClick();
        report("move");
      },
    });
    this.markers.set(id, marker);
    return marker;
  }

  press(id, event) {
    const step = this.view.stepOf(event);
    const rise = { PageUp: 1, PageDown: -1 }[event.key] * RISE * (event.shiftKey ? 10 : 1);
    if (event.ctrlKey || event.metaKey) return;
    if (step && this.view.movable) this.view.$emit("nudge", { id, point: step });
    else if (step) this.focusNext(Math.sign(step[0] - step[1]));
    else if (rise && this.view.movable) this.view.$emit("nudge", { id, point: [0, 0, rise] });
    else if (event.key === "k") this.view.$emit("pin", { id });
    else if (event.key === "Escape") this.letGo(id);
    else if (event.key === "Enter" || event.key === " ") this.focus(id);
    else if (["Delete", "Backspace"].includes(event.key)) this.view.$emit("remove", { id });
    else return;
    L.DomEvent.stop(event);
  }

  focus(id) {
    const marker = this.markers.get(id);
    marker.getElement().focus({ preventScroll: true });
    if (!this.dragged) this.map.panInside(marker.getLatLng(), { padding: [12, 12] });
    this.view.say(this.describe(this.ids.indexOf(id)));
    this.view.pick(id);
  }

  /** Give the keyboard back to the map, with its cursor where the node is. */
  letGo(id) {
    this.view.focus();
    this.view.putCursor(toPoint(this.markers.get(id).getLatLng()));
    this.view.pick(null);
  }

  focusNext(step) {
    const now = this.ids.indexOf(this.view.picked);
    const next = (now < 0 && step < 0 ? -1 : now + step) % this.ids.length;
    if (this.ids.length) this.focus(this.ids.at(next));
  }

  /** Mark the picked node, which is the one that Tab stops at. */
  showSelection() {
    const stop = this.markers.has(this.view.picked) ? this.view.picked : this.ids[0];
    for (const [id, marker] of this.markers) {
      marker.getElement().classList.toggle("picked", id === this.view.picked);
      update(marker.getElement(), { tabindex: id === stop ? "0" : "-1" });
    }
    this.drawLinks();
  }

  describe(row) {
    const { names, roles } = this.scene.nodes;
    const at = this.positionOf(row).map((value) => +value.toFixed(2));
    const where = this.scene.site ? ` at (${at.join(", ")}) m` : "";
    return `Node ${names[row]}, a ${roles?.[row] ?? "node"}${where}${this.scene.pinned?.[row] ? ", pinned" : ""}`;
  }

  drawMarks() {
    const { markers, places, symbols, ramp } = this.scene;
    this.marks.clearLayers();
    const add = (points, k, symbol, fill) => {
      if (points.layer && points.layer[k] !== this.layer) return null;
      const icon = iconOf(symbols[symbol], this.side, "site-map-mark", fill);
      const zIndexOffset = symbol.endsWith("source") ? -1000 : 1000;
      const options = { icon, interactive: Boolean(fill), keyboard: false, zIndexOffset };
      return L.marker([points.y[k], points.x[k]], options).addTo(this.marks);
    };
    for (const [symbol, points] of Object.entries(markers)) {
      points.x.forEach((_, k) => add(points, k, symbol));
    }
    places?.values?.forEach((value, k) => {
      const words = `${places.names[k]}: ${ramp.words(value)}`;
      add(places, k, places.symbols[k], ramp.colour(value))?.on("mousemove", () => {
        this.view.say(words);
      });
    });
  }

  drawLinks() {
    const ends = this.ids.map((id) => this.markers.get(id).getLatLng());
    this.links.show(this.scene, ends, this.ids.indexOf(this.view.picked));
  }
}
