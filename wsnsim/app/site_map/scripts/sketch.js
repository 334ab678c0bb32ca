// Shapes that can be drawn, chosen and reshaped. Each is {kind, name, paths, closed}.
import { leaflet as L } from "nicegui-leaflet";

import { distance, label, metres, pixelsPerMetre, toLatLng, toPoint } from "./scene.js";
import { snap } from "./snapping.js";

const MOST_HANDLES = 200;
const CLICKS = { point: 1, segment: 2 }; // that complete a shape; a line or an area has any number

const middle = (a, b) => a.map((value, axis) => (value + b[axis]) / 2);

/** Return the point that is `length` from `start` on the way to `aim`, or else to the east. */
function towards(start, aim, length) {
  const way = distance(start, aim) ? aim.map((value, axis) => value - start[axis]) : [1, 0];
  return start.map((value, axis) => +(value + (way[axis] * length) / Math.hypot(...way)).toFixed(6));
}

function edgesOf(path, closed) {
  const edges = path.map((corner, k) => [corner, path[(k + 1) % path.length]]);
  return closed ? edges : edges.slice(0, -1);
}

function neighboursOf(path, k, closed) {
  const at = (index) => (closed ? path.at(index % path.length) : path[index]);
  return [-1, 1].map((way) => [at(k + way), at(k + 2 * way)]).filter(([next]) => next);
}

export class Sketch {
  /** `view` is the component, which has the props and takes the events. */
  constructor(map, view) {
    Object.assign(this, { map, view, shapes: [], draft: [], typed: "", aimed: null });
    [this.drawn, this.handles, this.aids] = [1, 2, 3].map(() => L.layerGroup().addTo(map));
  }

  show(shapes = this.shapes) {
    this.shapes = shapes;
    this.drawn.clearLayers();
    this.layers = shapes.map((shape, index) => this.drawShape(shape, index));
    this.drawHandles();
  }

  drawShape({ kind, name, paths, closed }, index) {
    const className = `${kind} shape${index === this.view.chosen ? " chosen" : ""}`;
    const points = paths.map((path) => path.map(toLatLng));
    const draw = (options) =>
      points[0].length === 1
        ? L.circleMarker(points[0][0], { radius: 7, ...options })
        : (closed ? L.polygon : L.polyline)(points, options);
    const common = { pane: "shapes", bubblingMouseEvents: Boolean(this.view.tool) };
    // A thin line is hard to hit, so a wide and unseen one lies over it.
    const group = L.featureGroup([
      draw({ ...common, className, interactive: closed && kind !== "edge" }),
      draw({ ...common, className: "grip", weight: 14, opacity: 0, fill: false }),
    ]).addTo(this.drawn);
    if (!this.view.tool) group.on("mousedown", (event) => this.grab(index, event));
    const [first, second = first] = paths[0];
    const at = closed ? toPoint(group.getBounds().getCenter()) : middle(first, second);
    if (name) label(at, name, closed ? "" : "name").addTo(this.drawn);
    return group;
  }

  /** Choose a shape, and move it whole if it is dragged. The outline stays, so that it can pan. */
  grab(index, { latlng }) {
    const { map, view } = this;
    const [start, { kind, paths }] = [toPoint(latlng), this.shapes[index]];
    view.focus();
    view.cursor?.remove();
    view.$emit("choose", { index });
    if (kind === "edge") return;
    let moved = null;
    const follow = (event) => {
      const at = toPoint(map.mouseEventToLatLng(event));
      if (!moved && distance(at, start) * pixelsPerMetre(map) < 4) return;
      const first = paths[0][0].map((value, axis) => value + at[axis] - start[axis]);
      const landed = this.snapped(first, event, [], index);
      const shift = (value, axis) => +(value + landed[axis] - paths[0][0][axis]).toFixed(6);
      moved = paths.map((path) => path.map((corner) => corner.map(shift)));
      this.handles.clearLayers();
      this.redraw(index, moved);
    };
    const drop = () => {
      removeEventListener("mousemove", follow);
      map.dragging.enable();
      view.skipClick();
      if (moved) view.$emit("reshape", { index, paths: moved });
    };
    map.dragging.disable();
    addEventListener("mousemove", follow);
    addEventListener("mouseup", drop, { once: true });
  }

  redraw(index, paths) {
    const points = paths.map((path) => path.map(toLatLng));
    const isPoint = points[0].length === 1;
    this.layers[index].invoke(isPoint ? "setLatLng" : "setLatLngs", isPoint ? points[0][0] : points);
    this.drawLengths(paths, this.shapes[index].closed);
  }

  drawLengths(paths, closed) {
    this.aids.clearLayers();
    for (const [a, b] of paths.flatMap((path) => edgesOf(path, closed)).slice(-MOST_HANDLES)) {
      if (distance(a, b) * pixelsPerMetre(this.map) < 24) continue;
      label(middle(a, b), metres(distance(a, b)), "length above").addTo(this.aids);
    }
  }

  drawHandles() {
    this.handles.clearLayers();
    const shape = this.view.tool ? null : this.shapes[this.view.chosen];
    if (this.draft.length) return;
    this.drawLengths(shape?.paths ?? [], shape?.closed);
    if (!shape || shape.paths[0].length === 1) return;
    const inView = (point) => this.map.getBounds().contains(toLatLng(point));
    if (shape.paths.flat().filter(inView).length > MOST_HANDLES) return;
    shape.paths.forEach((path, part) => {
      path.forEach((corner, k) => inView(corner) && this.addHandle(corner, part, k, false));
      edgesOf(path, shape.closed).forEach(([a, b], k) => {
        if (inView(middle(a, b))) this.addHandle(middle(a, b), part, k + 1, true);
      });
    });
  }

  /** Add a handle that moves the `k`th corner of a path, or that makes a corner if it `isNew`. */
  addHandle(point, part, k, isNew) {
    const index = this.view.chosen;
    const { paths, closed } = this.shapes[index];
    const withCorners = (...some) => paths.with(part, paths[part].toSpliced(k, 1 - isNew, ...some));
    const icon = L.divIcon({ className: `site-map-handle${isNew ? " new" : ""}`, iconSize: [12, 12] });
    const handle = L.marker(toLatLng(point), { icon, draggable: true, keyboard: false });
    let moved = paths;
    handle.addTo(this.handles).on({
      drag: ({ latlng, originalEvent }) => {
        const neighbours = neighboursOf(withCorners(point)[part], k, closed);
        moved = withCorners(this.snapped(toPoint(latlng), originalEvent, neighbours, index));
        this.redraw(index, moved);
      },
      dragend: () => {
        this.view.skipClick();
        this.view.$emit("reshape", { index, paths: moved });
      },
      dblclick: () => {
        const canSpare = !isNew && paths[part].length > 2 + closed;
        if (canSpare) this.view.$emit("reshape", { index, paths: withCorners() });
      },
    });
  }

  /** Snap a point, but not to the shape `except` that is being moved, nor while Alt is held. */
  snapped(point, event, neighbours, except) {
    if (event.altKey || this.view.grid === 0) return snap(this.map, point);
    const others = this.shapes.filter((_, k) => k !== except);
    const corners = [...this.draft, ...others.flatMap(({ paths }) => paths.flat())];
    const edges = others.flatMap(({ paths, closed }) => paths.flatMap((it) => edgesOf(it, closed)));
    return snap(this.map, point, { grid: this.view.grid, corners, edges, neighbours });
  }

  /** Return where a click would put the next corner, and show the shape as it would then be. */
  aim(point, event) {
    const { draft } = this;
    const neighbours = draft.length ? [[draft.at(-1), draft.at(-2)], [draft[0]]] : [];
    // The keyboard's cursor is already on the grid, and must be able to stop beside a corner.
    this.aimed = event.key ? point : this.snapped(point, event, neighbours);
    const next = +this.typed ? towards(draft.at(-1), this.aimed, +this.typed) : this.aimed;
    const path = [...draft, next];
    this.drawLengths([this.typed ? draft : path], false);
    if (this.typed) label(next, `${this.typed} m`, "length above typed").addTo(this.aids);
    const options = { pane: "shapes", className: "draft", interactive: false };
    L.polyline(path.map(toLatLng), options).addTo(this.aids);
    path.forEach((it) => L.circleMarker(toLatLng(it), { ...options, radius: 3 }).addTo(this.aids));
    return next;
  }

  /** Add a corner. One on the last corner, or on an area's first, finishes the shape. */
  click(point, event) {
    const [next, { draft }, { tool }] = [this.aim(point, event), this, this.view];
    this.typed = "";
    const reach = event.key ? 1e-9 : 4 / pixelsPerMetre(this.map);
    const isAt = (corner) => corner && distance(corner, next) < reach;
    if (isAt(draft.at(-1)) || (tool === "area" && isAt(draft[0]))) {
      if (draft.length > 1) this.finish();
    } else if (draft.push(next) === CLICKS[tool]) this.finish();
  }

  /** Take a key that bears on the shape being drawn, and say whether it was one. */
  press(event) {
    const [{ key }, { draft, typed }] = [event, this];
    if (!draft.length) return false;
    if (/^[\d.]$/.test(key) && !Number.isNaN(+`0${typed}${key}`)) this.typed += key;
    else if (key === "Enter" && typed) this.click(this.aimed, event);
    else if (key === "Escape") this.cancel();
    else if (key !== "Backspace" && key !== "Delete") return false;
    else if (typed) this.typed = typed.slice(0, -1);
    else draft.pop();
    if (key === "Enter" && this.draft.length) this.aimed = this.view.putCursor(draft.at(-1));
    if (this.draft.length) this.aim(this.aimed, event);
    else this.cancel();
    return true;
  }

  chooseNext(way) {
    const count = this.shapes.length;
    const index = ((this.view.chosen ?? (way > 0 ? -1 : 0)) + way + count) % count;
    this.map.panInside(toLatLng(this.shapes[index].paths[0][0]), { padding: [12, 12] });
    this.view.$emit("choose", { index });
  }

  finish() {
    const [points, isArea] = [this.draft, this.view.tool === "area"];
    const [a, b] = points;
    const rectangle = isArea && points.length === 2 && [a, [b[0], a[1]], b, [a[0], b[1]]];
    this.cancel();
    this.view.$emit("draw", { points: rectangle || points });
  }

  cancel() {
    Object.assign(this, { draft: [], typed: "" });
    this.aids.clearLayers();
  }
}
