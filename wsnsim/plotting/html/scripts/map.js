// A canvas that shows a site with north up, or without a site a graph, and the marks to put on it.

const SHAPES = [0.25, 3]; // the least and greatest height over width; a site beyond is stretched
const MARK_COLOUR = "#00c896";
const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

class MapView {
  static all = [];

  /**
   * `paint(view)` draws the content and returns its Ramp. `describe(view, x, y)` gives the tip for
   * a pixel, and `press(view, x, y)` takes a click.
   */
  constructor(figure, site, { paint, describe, press, tallest }) {
    Object.assign(this, { site, paint, tallest, bounds: site?.bounds ?? [-1.1, -1.1, 1.1, 1.1] });
    this.canvas = html("canvas", { role: "img" });
    this.pen = this.canvas.getContext("2d");
    this.heading = find("h2", figure);
    this.foot = html("div", { class: "foot" });
    this.frame = html("div", { class: "cell", hidden: "" });
    find(".heading", figure).after(
      html("div", { class: "map" }, this.canvas, this.frame),
      this.foot,
    );
    MapView.all.push(this);
    const frameAll = (cell) => MapView.all.forEach((view) => view.frameCell(cell));
    const follow = (x, y) => {
      const content = describe(this, x, y);
      frameAll(content && this.cellAt(x, y));
      return content;
    };
    tip.follow(this.canvas, follow, () => frameAll(null));
    this.canvas.addEventListener("click", (event) => press(this, event.offsetX, event.offsetY));
    whenResized(figure, () => this.draw());
  }

  left(x) {
    const [west, , east] = this.bounds;
    return this.box.left + ((x - west) / (east - west)) * this.box.width;
  }

  top(y) {
    const [, south, , north] = this.bounds;
    return this.box.top + ((north - y) / (north - south)) * this.box.height;
  }

  /** Return the index and centre of the cell at a pixel, or null. */
  cellAt(left, top) {
    if (!this.site) return null;
    const { corner, block, x, y } = this.site;
    const along = (pixel, place, start) =>
      Math.floor((pixel - place(start)) / (place(start + block) - place(start)));
    const column = along(left, (value) => this.left(value), corner[0]);
    const row = along(top, (value) => this.top(value), corner[1]);
    if (!(column in x && row in y)) return null;
    return { index: row * x.length + column, column, row, x: x[column], y: y[row] };
  }

  /** Outline the cell that the pointer is on, in this map or in one beside it. */
  frameCell(cell) {
    this.frame.hidden = !cell;
    if (!cell) return;
    const { corner, block } = this.site;
    const [west, south] = [corner[0] + cell.column * block, corner[1] + cell.row * block];
    const [left, top] = [this.left(west), this.top(south + block)];
    const [width, height] = [this.left(west + block) - left, this.top(south) - top];
    this.frame.style.cssText = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
  }

  /** Return the index of the one among `points`, {x, y}, that is at a pixel, or null. */
  pointAt(points, left, top, reach = 8) {
    const distance = (k) => Math.hypot(this.left(points.x[k]) - left, this.top(points.y[k]) - top);
    return nearest(points.x.length, distance, reach);
  }

  draw() {
    this.fit();
    const pen = this.pen;
    if (this.site) {
      pen.fillStyle = themeColour("wash");
      pen.fillRect(this.box.left, this.box.top, this.box.width, this.box.height);
      this.drawTicks();
    }
    const ramp = this.paint(this);
    const remark = this.stretched ? "Stretched: the axes have different scales." : "";
    if (ramp !== this.ramp) this.foot.replaceChildren(ramp.bar(), remark);
    this.ramp = ramp;
    const width = Math.max(this.box.width, Math.min(240, this.width - 24));
    const left = clamp(this.box.left + (this.box.width - width) / 2, 12, this.width - width);
    this.foot.style.cssText = `width: ${width}px; margin-left: ${left}px`;
    this.canvas.setAttribute("aria-label", this.heading.textContent);
  }

  fit() {
    const [west, south, east, north] = this.bounds;
    const shape = (north - south) / (east - west);
    const drawn = clamp(shape, ...SHAPES);
    this.stretched = drawn !== shape;
    const digits = Math.max(...[south, north].map((y) => y.toFixed(0).length), 3);
    const margin = this.site ? { left: 10 + 6.5 * digits, bottom: 22 } : { left: 10, bottom: 4 };
    this.width = this.canvas.clientWidth;
    const room = Math.max(this.width - margin.left - 10, 10);
    const width = Math.round(Math.min(room, this.tallest / drawn));
    const left = Math.round(margin.left + (room - width) / 2);
    this.box = { left, top: 8, width, height: Math.round(width * drawn) };
    const height = this.box.top + this.box.height + margin.bottom;
    this.canvas.style.height = `${height}px`;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = "11px system-ui, sans-serif";
    this.pen.lineJoin = "round";
  }

  drawTicks() {
    const { pen, box } = this;
    const [west, south, east, north] = this.bounds;
    pen.fillStyle = themeColour("soft");
    pen.textAlign = "right";
    for (const y of roundTicks(south, north, Math.max(2, box.height / 50))) {
      pen.fillText(y, box.left - 6, this.top(y) + 4);
    }
    pen.textAlign = "center";
    const spacing = 30 + 8 * east.toFixed(0).length;
    roundTicks(west, east, Math.max(1.5, box.width / spacing)).forEach((x, k) => {
      pen.fillText(k ? x : `${x} m`, this.left(x), box.top + box.height + 16);
    });
  }

  /** Draw a value for each cell, or with none the bare site, and then the outline and walls. */
  ground(values, ramp) {
    if (!this.site) return;
    const { pen, site } = this;
    pen.save();
    this.trace(site.outline);
    pen.clip("evenodd");
    if (values) this.cells(values, ramp);
    else {
      pen.fillStyle = themeColour("card");
      pen.fill("evenodd");
    }
    pen.restore();
    this.lines(site.walls, values ? "#000" : themeColour("soft"), 1.5);
    this.lines(site.outline, themeColour("soft"), 1);
  }

  cells(values, ramp) {
    const { corner, block, x, y } = this.site;
    const image = new ImageData(x.length, y.length);
    values.forEach((value, k) => {
      if (Number.isNaN(value)) return;
      const offset = ramp.offset(value);
      for (let part = 0; part < 3; part++) image.data[4 * k + part] = ramp.colours[offset + part];
      image.data[4 * k + 3] = 255;
    });
    const sheet = html("canvas", { width: x.length, height: y.length });
    sheet.getContext("2d").putImageData(image, 0, 0);
    const [left, bottom] = [this.left(corner[0]), this.top(corner[1])];
    const [right, top] = [this.left(corner[0] + block), this.top(corner[1] + block)];
    this.pen.transform(right - left, 0, 0, top - bottom, left, bottom);
    this.pen.imageSmoothingEnabled = false;
    this.pen.drawImage(sheet, 0, 0);
  }

  /** Make a path of x, y, x, y, ..., which breaks at each NaN. */
  trace(points) {
    this.pen.beginPath();
    for (let k = 0; k < points.length; k += 2) {
      if (Number.isNaN(points[k])) continue;
      const step = Number.isFinite(points[k - 2]) ? "lineTo" : "moveTo";
      this.pen[step](this.left(points[k]), this.top(points[k + 1]));
    }
  }

  lines(points, colour, width, dashes = []) {
    this.trace(points);
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: width });
    this.pen.setLineDash(dashes);
    this.pen.stroke();
    this.pen.setLineDash([]);
  }

  /** Return a radius for so many dots, which is smaller if they are crowded. */
  radiusFor(count) {
    return clamp(0.14 * Math.sqrt((this.box.width * this.box.height) / count), 1.2, 5);
  }

  mark(x, y, radius, colour, shape = "circle", edge = "#111") {
    const pen = this.pen;
    const [left, top] = [this.left(x), this.top(y)];
    const corners = { triangle: 3, square: 4, star: 10, cross: 8 }[shape];
    const dent = { star: 0.45, cross: 0.3 }[shape] ?? 1;
    pen.beginPath();
    if (!corners) pen.arc(left, top, radius, 0, 2 * Math.PI);
    for (let k = 0; k < corners; k++) {
      const angle = (2 * Math.PI * k) / corners + (corners % 4 ? 0 : Math.PI / 4);
      const reach = 1.35 * radius * (k % 2 ? dent : 1);
      pen.lineTo(left + reach * Math.sin(angle), top - reach * Math.cos(angle));
    }
    pen.closePath();
    Object.assign(pen, {
      fillStyle: colour,
      strokeStyle: edge,
      lineWidth: Math.min(radius / 3, 1),
    });
    pen.fill();
    pen.stroke();
  }
}

/** Return the links that `wanted(first, second)` as points for `lines`. */
function linkPoints(nodes, ends, wanted = () => true) {
  const points = [];
  for (let k = 0; k < ends.length; k += 2) {
    const [a, b] = [ends[k], ends[k + 1]];
    if (wanted(a, b)) points.push(nodes.x[a], nodes.y[a], nodes.x[b], nodes.y[b], NaN, NaN);
  }
  return points;
}

const linkWidth = (ends) => clamp(Math.sqrt(600 / ends.length), 0.12, 1.2);
