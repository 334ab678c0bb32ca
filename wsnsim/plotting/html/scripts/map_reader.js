// Reads a map for its tip: at the pointer, or cell by cell and node by node with the keys.
//
// A spot is {cell, node, place}. Each is null if there is none, and the last two are indices.

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

class MapReader {
  /** `visits` is "node" or "place": which of the map's points the keys go through, if any. */
  constructor(view, { describe, press = () => {}, visits }) {
    Object.assign(this, { view, visits, content: describe, press });
  }

  get points() {
    return this.view.map[`${this.visits}s`];
  }

  /** The indices of the points that the keys go through. */
  get stops() {
    const all = indices(this.points?.x?.length ?? 0);
    return this.view.drawn.own ?? all.filter((k) => this.view.shows(this.points, k));
  }

  get keys() {
    const noun = this.visits === "node" ? "node" : "sensor";
    if (!this.view.drawn.raster) return `The arrow keys go from ${noun} to ${noun}.`;
    return `The arrow keys move.${this.stops.length ? ` N goes to the next ${noun}.` : ""}`;
  }

  spotAt(left, top, reach = 8) {
    const { view } = this;
    const [node, place] = [view.map.nodes, view.map.places].map((points) =>
      points?.x ? view.pointAt(points, left, top, reach) : null,
    );
    return { cell: view.cellAt(left, top), node, place };
  }

  /** Return the spot of a cell, or null if the map has no value there. */
  ofCell(column, row) {
    const cell = this.view.cell(column, row);
    const hasValue = cell && !Number.isNaN(this.view.drawn.raster?.[cell.index] ?? NaN);
    return hasValue ? { cell, node: null, place: null } : null;
  }

  ofPoint(k) {
    const [left, top] = [this.view.left(this.points.x[k]), this.view.top(this.points.y[k])];
    return { cell: this.view.cellAt(left, top), node: null, place: null, [this.visits]: k };
  }

  /** Return the spot with a value that is nearest to a point, or else the nearest stop. */
  near(x, y) {
    const { site, drawn } = this.view;
    if (drawn.raster) {
      const at = (k) => [k % site.x.length, Math.floor(k / site.x.length)];
      const gap = ([column, row]) =>
        this.ofCell(column, row) ? Math.hypot(site.x[column] - x, site.y[row] - y) : Infinity;
      const best = nearest(site.x.length * site.y.length, (k) => gap(at(k)));
      if (best !== null) return this.ofCell(...at(best));
    }
    const { stops, points } = this;
    const gap = (k) => Math.hypot(points.x[stops[k]] - x, points.y[stops[k]] - y);
    return stops.length ? this.ofPoint(stops[nearest(stops.length, gap)]) : null;
  }

  firstSpot() {
    const [[west, south, east, north], [first]] = [this.view.bounds, this.stops];
    if (!this.view.drawn.raster && first !== undefined) return this.ofPoint(first);
    return this.near((west + east) / 2, (south + north) / 2);
  }

  step(spot, { key, shiftKey }) {
    const direction = DIRECTIONS[key];
    if (direction && this.view.drawn.raster) {
      return spot.cell ? this.stepCells(spot, direction, shiftKey ? 10 : 1) : this.firstSpot();
    }
    const { stops } = this;
    const isNext = key.toLowerCase() === "n";
    if (!stops.length || !(direction || isNext)) return null;
    const by = isNext ? (shiftKey ? -1 : 1) : (direction[0] - direction[1]) * (shiftKey ? 10 : 1);
    const from = stops.indexOf(spot[this.visits]);
    return this.ofPoint(stops.at((from < 0 && by < 0 ? by : from + by) % stops.length));
  }

  /** Go up to `count` cells in a direction, over any hole in the site. */
  stepCells(spot, [east, north], count) {
    let { column, row } = spot.cell;
    while (count && this.view.cell((column += east), (row += north))) {
      const next = this.ofCell(column, row);
      if (next) [spot, count] = [next, count - 1];
    }
    return spot;
  }

  pixelOf(spot) {
    const k = spot[this.visits] ?? null;
    const { x, y } = k === null ? spot.cell : { x: this.points.x[k], y: this.points.y[k] };
    return [this.view.left(x), this.view.top(y)];
  }

  describe(spot) {
    // The layer may have changed since the keys led there.
    const cell = spot.cell && this.view.cell(spot.cell.column, spot.cell.row);
    const content = this.content(this.view, { ...spot, cell });
    const isPoint = (spot[this.visits] ?? null) !== null;
    this.leave(content && !isPoint ? cell : null);
    if (content && isPoint) this.view.highlightPoint(...this.pixelOf(spot));
    return content;
  }

  /** Outline a cell in all views of this map, or none. */
  leave(cell = null) {
    MapView.all.forEach((view) => view.highlightCell(view.map === this.view.map ? cell : null));
  }
}
