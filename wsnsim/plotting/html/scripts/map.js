// A canvas that draws a map as html/maps.py serialises it: a site with north up, or else a graph.

const ASPECTS = [0.25, 3]; // the least and greatest height over width; a site beyond is stretched
// By matplotlib's marker: its polygon's corners, how far every second one reaches, and its turn.
const POLYGONS = {
  "^": [3, 1, 0],
  s: [4, 1, Math.PI / 4],
  "*": [10, 0.45, 0],
  D: [4, 1, 0],
  X: [8, 0.3, Math.PI / 4],
  P: [8, 0.3, 0],
};
const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Return black or white, whichever shows better against a colour such as "#3a8fd0". */
function edgeFor(colour) {
  const [red, green, blue] = colour.match(/\w\w/g).map((digits) => parseInt(digits, 16));
  return 0.3 * red + 0.6 * green + 0.1 * blue < 77 ? "#fff" : "#000";
}

const MOST_LABELS = 60;

class MapView {
  static all = [];
  /** The index of the layer that all views show. */
  static layer = 0;

  /** Return a menu of a site's layers, with the middle one chosen, or null if it is flat. */
  static layerPicker(site) {
    if (!site?.layers.length) return null;
    MapView.layer = site.layers.length >> 1;
    const options = site.layers.map((z, value) => html("option", { value }, `z = ${number(z)} m`));
    const attributes = { id: "layer", autocomplete: "off", "aria-label": "Height" };
    const picker = html("select", attributes, ...options.reverse());
    picker.value = MapView.layer;
    picker.addEventListener("change", () => {
      MapView.layer = Number(picker.value);
      MapView.all.forEach((view) => view.draw());
    });
    return picker;
  }

  /**
   * `options()` says how to draw `map` now, as for `drawLayers`.
   * `describe(view, spot)` gives the tip for a spot of its `MapReader`, and `press(spot)` takes a
   * click or Enter.
   */
  constructor(figure, map, { options, tallest, ...reading }) {
    Object.assign(this, { map, site: map.site, options, tallest, labelBoxes: [] });
    this.bounds = map.site?.bounds ?? [-1.1, -1.1, 1.1, 1.1];
    this.canvas = html("canvas", { "aria-roledescription": "map" });
    this.context = this.canvas.getContext("2d");
    this.heading = find("h2, h3", figure);
    this.foot = html("div", { class: "foot" });
    this.highlight = html("div", { class: "cell", hidden: "" });
    find(".heading", figure).after(
      html("div", { class: "map" }, this.canvas, this.highlight),
      this.foot,
    );
    MapView.all.push(this);
    this.reader = new MapReader(this, reading);
    tooltip.follow(this.canvas, this.reader);
    this.canvas.addEventListener("click", ({ offsetX, offsetY }) =>
      this.reader.press(this.reader.spotAt(offsetX, offsetY, 14)),
    );
    whenResized(figure, () => this.draw());
  }

  /** The index of the layer that this view shows. A flat map has just the one. */
  get layer() {
    return this.site?.layers.length ? MapView.layer : 0;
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
    if (!this.site?.corner) return null;
    const { corner, block } = this.site;
    const along = (pixel, place, start) =>
      Math.floor((pixel - place(start)) / (place(start + block) - place(start)));
    const column = along(left, (value) => this.left(value), corner[0]);
    const row = along(top, (value) => this.top(value), corner[1]);
    return this.cell(column, row);
  }

  /** Return the index and centre of a cell of the layer that is shown, or null. */
  cell(column, row) {
    const { x, y } = this.site;
    if (!(column in x && row in y)) return null;
    const index = (this.layer * y.length + row) * x.length + column;
    return { index, column, row, x: x[column], y: y[row], z: this.site.layers[this.layer] };
  }

  /** Say whether the `k`th of `points` is drawn. Some are drawn on one layer alone. */
  shows(points, k) {
    return !points.layer || points.layer[k] === MapView.layer;
  }

  /** Outline the cell that the tip is on, in this map or in one beside it. */
  highlightCell(cell) {
    this.highlight.hidden = !cell;
    if (!cell) return;
    const { corner, block } = this.site;
    const [west, south] = [corner[0] + cell.column * block, corner[1] + cell.row * block];
    const [left, top] = [this.left(west), this.top(south + block)];
    const [width, height] = [this.left(west + block) - left, this.top(south) - top];
    this.highlight.style.cssText = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
  }

  highlightPoint(left, top) {
    this.highlight.hidden = false;
    this.highlight.style.cssText = `left: ${left - 8}px; top: ${top - 8}px; width: 16px; height: 16px; border-radius: 50%`;
  }

  /** Return the index of the one among `points`, {x, y}, that is at a pixel, or null. */
  pointAt(points, left, top, reach = 8) {
    const distance = (k) => Math.hypot(this.left(points.x[k]) - left, this.top(points.y[k]) - top);
    return nearest(points.x.length, (k) => (this.shows(points, k) ? distance(k) : Infinity), reach);
  }

  draw() {
    this.fit();
    const context = this.context;
    if (this.site) {
      context.fillStyle = themeColour("wash");
      context.fillRect(this.box.left, this.box.top, this.box.width, this.box.height);
      this.drawTicks();
    }
    this.drawn = this.options();
    const { ramp } = this.drawn;
    this.unnamed = 0;
    this.drawLayers(this.drawn);
    const caption = [
      this.stretched ? "Stretched: the axes have different scales. " : "",
      this.unnamed ? `There is no room to name ${number(this.unnamed)} of the nodes.` : "",
    ].join("");
    if (ramp !== this.ramp || caption !== this.caption) {
      this.foot.replaceChildren(ramp?.bar() ?? "", caption);
    }
    Object.assign(this, { ramp, caption });
    const width = Math.max(this.box.width, Math.min(240, this.width - 24));
    const left = clamp(this.box.left + (this.box.width - width) / 2, 12, this.width - width);
    const share = (pixels) => `${(100 * pixels) / (this.width || 1)}%`;
    this.foot.style.cssText = `width: ${share(width)}; margin-left: ${share(left)}`;
    this.canvas.setAttribute("aria-label", this.heading.textContent);
    this.canvas.setAttribute("aria-description", this.reader.keys);
  }

  fit() {
    const [west, south, east, north] = this.bounds;
    const aspect = (north - south) / (east - west);
    const drawn = clamp(aspect, ...ASPECTS);
    this.stretched = drawn !== aspect;
    const digits = Math.max(...[south, north].map((y) => y.toFixed(0).length), 3);
    const margin = this.site ? { left: 10 + 6.5 * digits, bottom: 22 } : { left: 10, bottom: 4 };
    this.width = this.canvas.clientWidth;
    const room = Math.max(this.width - margin.left - 10, 10);
    const width = Math.round(Math.min(room, this.tallest / drawn));
    const left = Math.round(margin.left + (room - width) / 2);
    this.box = { left, top: 8, width, height: Math.round(width * drawn) };
    const height = this.box.top + this.box.height + margin.bottom;
    this.canvas.style.height = `${height}px`;
    // Chromium counts the sheets before a map is redrawn for paper, and drops any beyond that.
    const ofSite = `min((100cqw - ${margin.left + 10}px) * ${drawn}, ${this.tallest}px)`;
    this.canvas.style.setProperty("--height", `calc(${ofSite} + ${height - this.box.height}px)`);
    const density = matchMedia("print").matches ? 3 : devicePixelRatio;
    this.canvas.width = Math.round(this.width * density);
    this.canvas.height = Math.round(height * density);
    this.context.scale(density, density);
    this.context.font = "11px system-ui, sans-serif";
    this.context.lineJoin = "round";
  }

  drawTicks() {
    const { context, box } = this;
    const [west, south, east, north] = this.bounds;
    context.fillStyle = themeColour("soft");
    context.textAlign = "right";
    for (const y of roundTicks(south, north, Math.max(2, box.height / 50))) {
      context.fillText(y, box.left - 6, this.top(y) + 4);
    }
    context.textAlign = "center";
    const spacing = 30 + 8 * east.toFixed(0).length;
    roundTicks(west, east, Math.max(1.5, box.width / spacing)).forEach((x, k) => {
      const text = k ? x : `${x} m`;
      const left = Math.min(this.left(x), this.width - context.measureText(text).width / 2);
      context.fillText(text, left, box.top + box.height + 16);
    });
  }

  /**
   * Draw the map with a `raster`, or with `values` at its places, in the colours of `ramp`. With
   * neither, links are coloured by delivery. `overlays` shows the zones, links, nodes and markers,
   * and `labels` the nodes' names: all, if there are no more than `mostLabels`, and otherwise that
   * of the `selected`. That is the index of a node, and `off` a list of such.
   */
  drawLayers({ ramp, raster, values, overlays, labels, mostLabels, selected = null, off = [] }) {
    const { nodes, links, places, markers, symbols } = this.map;
    if (this.site) this.drawSite(raster, ramp, overlays);
    const marks = [];
    const add = (symbol, points, k, colour) => marks.push({ symbol, points, k, colour });
    if (overlays && nodes.names) {
      if (raster || values) this.drawRoutes(() => true, raster ? "#fffb" : "#8889");
      else if (links.delivery) this.drawDelivery(ramp);
      this.drawPicked(selected);
      nodes.symbols.forEach((symbol, k) => add(symbol, nodes, k));
      off.forEach((k) => add("off", nodes, k));
    }
    for (const [symbol, points] of Object.entries(overlays ? markers : {})) {
      points.x.forEach((_, k) => add(symbol, points, k));
    }
    values?.forEach((value, k) => add(places.symbols[k], places, k, ramp.colour(value)));
    if (selected !== null) add("selected", nodes, selected);
    const order = Object.keys(symbols);
    marks.sort((a, b) => order.indexOf(a.symbol) - order.indexOf(b.symbol));
    marks.filter(({ points, k }) => this.shows(points, k)).forEach((mark) => this.drawMark(mark));
    if (!labels) return;
    const areFew = nodes.names.length <= (mostLabels ?? MOST_LABELS);
    drawNames(this, indices(nodes.names.length).filter((k) => areFew || k === selected));
  }

  drawSite(values, ramp, withZones) {
    const { context, site } = this;
    context.save();
    this.trace(site.outline);
    context.clip("evenodd");
    if (values) this.drawRaster(values, ramp);
    else {
      context.fillStyle = themeColour("card");
      context.fill("evenodd");
    }
    if (withZones) {
      this.lines(this.map.noMount, "#f07020", 2);
      context.fillStyle = "#f0702033";
      context.fill("evenodd");
      this.lines(this.map.zones, "#ee8fc3", 2, [6, 4]);
    }
    context.restore();
    this.lines(site.mounts, site.colours.mount, 5);
    context.fillStyle = site.colours.mount;
    site.posts.x.forEach((x, k) => {
      context.fillRect(this.left(x) - 1.5, this.top(site.posts.y[k]) - 1.5, 3, 3);
    });
    this.lines(site.walls, values ? "#000" : themeColour("soft"), 1.5);
    this.lines(site.doors, site.colours.door, 2);
    this.lines(site.outline, themeColour("soft"), 1);
    context.save();
    context.font = "italic 10px system-ui, sans-serif";
    this.labelBoxes = (withZones ? site.labels : []).map(([text, x, y]) => {
      // It stands above its point, since nodes hang on the very line that it may name.
      const [left, top] = [this.left(x), this.top(y) - 11];
      this.write(text, left, top + 4, "center");
      return boxAround([left, top], Math.min(context.measureText(text).width, LONGEST_LABEL) / 2);
    });
    context.restore();
  }

  drawRaster(values, ramp) {
    const { corner, block, x, y } = this.site;
    const image = new ImageData(x.length, y.length);
    const size = x.length * y.length;
    values.subarray(this.layer * size, (this.layer + 1) * size).forEach((value, k) => {
      if (Number.isNaN(value)) return;
      const offset = ramp.offset(value);
      for (let part = 0; part < 3; part++) image.data[4 * k + part] = ramp.colours[offset + part];
      image.data[4 * k + 3] = 255;
    });
    const bitmap = html("canvas", { width: x.length, height: y.length });
    bitmap.getContext("2d").putImageData(image, 0, 0);
    const [left, bottom] = [this.left(corner[0]), this.top(corner[1])];
    const [right, top] = [this.left(corner[0] + block), this.top(corner[1] + block)];
    this.context.save();
    this.context.transform(right - left, 0, 0, top - bottom, left, bottom);
    this.context.imageSmoothingEnabled = false;
    this.context.drawImage(bitmap, 0, 0);
    this.context.restore();
  }

  /** Make a path of x, y, x, y, ..., which breaks at each NaN. */
  trace(points) {
    this.context.beginPath();
    for (let k = 0; k < points.length; k += 2) {
      if (Number.isNaN(points[k])) continue;
      const step = Number.isFinite(points[k - 2]) ? "lineTo" : "moveTo";
      this.context[step](this.left(points[k]), this.top(points[k + 1]));
    }
  }

  lines(points, colour, width, dashes = []) {
    this.trace(points);
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width });
    this.context.setLineDash(dashes);
    this.context.stroke();
    this.context.setLineDash([]);
  }

  get linkWidth() {
    return clamp(Math.sqrt(600 / this.map.links.ends.length), 0.12, 1.2);
  }

  /** Draw the links for which `wanted(first, second)`, and any such spare ones dotted. */
  drawRoutes(wanted, colour, width = this.linkWidth) {
    this.drawLinks(this.map.links.ends, wanted, colour, width);
    this.drawLinks(this.map.spares, wanted, colour, width, [2, 2 + width]);
  }

  /** Draw the links of one node white with a black edge, which stands out on any colour. */
  drawPicked(node) {
    const touches = (a, b) => a === node || b === node;
    for (const ends of [this.map.links.ends, this.map.spares]) {
      this.drawLinks(ends, touches, "#111", 5.6);
    }
    this.drawRoutes(touches, "#fff", 2.6);
  }

  drawLinks(ends, wanted, colour, width, dashes = []) {
    const { x, y } = this.map.nodes;
    const points = [];
    for (let k = 0; k < ends.length; k += 2) {
      const [a, b] = [ends[k], ends[k + 1]];
      if (wanted(a, b)) points.push(x[a], y[a], x[b], y[b], NaN, NaN);
    }
    this.lines(points, colour, width, dashes);
  }

  /** Each half of a link has the colour of the messages that leave from its end. */
  drawDelivery(ramp) {
    const { nodes, links } = this.map;
    const halves = new Map();
    links.ends.forEach((from, k) => {
      if (!links.heard[k]) return;
      const [to, colour] = [links.ends[k ^ 1], ramp.colour(links.delivery[k])];
      const middle = [nodes.x, nodes.y].map((along) => (along[from] + along[to]) / 2);
      if (!halves.has(colour)) halves.set(colour, []);
      halves.get(colour).push(nodes.x[from], nodes.y[from], ...middle, NaN, NaN);
    });
    halves.forEach((points, colour) => this.lines(points, colour, 1.5 * this.linkWidth));
  }

  /** Draw a symbol at the `k`th of `points`. It shrinks where those are crowded. */
  drawMark({ symbol, points, k, colour }) {
    const { context, box } = this;
    const symbolStyle = this.map.symbols[symbol];
    const count = Math.max(points.x.length, this.map.nodes.degree.length);
    const crowded = 0.14 * Math.sqrt((box.width * box.height) / count);
    const radius = symbolStyle.size * clamp(crowded, Math.max(1.2, 4 * symbolStyle.least), 5);
    const [left, top] = [this.left(points.x[k]), this.top(points.y[k])];
    const [corners, dent, turn] = POLYGONS[symbolStyle.marker] ?? [0];
    context.fillStyle = colour ?? symbolStyle.colour;
    context.textAlign = "center";
    if (symbolStyle.marker === "$?$") return context.fillText("?", left, top + 4);
    context.beginPath();
    if (!corners) context.arc(left, top, radius, 0, 2 * Math.PI);
    for (let corner = 0; corner < corners; corner++) {
      const angle = (2 * Math.PI * corner) / corners + turn;
      const reach = radius * (dent === 1 ? 1.3 : corner % 2 ? dent : 1);
      context.lineTo(left + reach * Math.sin(angle), top - reach * Math.cos(angle));
    }
    context.closePath();
    context.fill();
    context.strokeStyle = colour ? edgeFor(context.fillStyle) : symbolStyle.edge;
    context.lineWidth = Math.min(radius / 3, 1);
    if (symbolStyle.edge !== "none") context.stroke();
  }

  /** Write text with a halo: black on white over a raster, and else in the page's colours. */
  write(text, left, top, textAlign) {
    const [fillStyle, strokeStyle] = this.drawn.raster ? ["#111", "#fffd"] : ["ink", "card"].map(themeColour);
    Object.assign(this.context, { textAlign, fillStyle, strokeStyle, lineWidth: 3 });
    this.context.strokeText(text, left, top, LONGEST_LABEL);
    this.context.fillText(text, left, top, LONGEST_LABEL);
  }
}
