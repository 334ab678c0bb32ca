// A chart of lines with bands, a legend that toggles them, a cursor, and a tip of values.
//
// An axis is {label, kind}, and perhaps unit, digits, whole, padding, target, limits, and a range
// of further values to hold. Its kind is "linear", "zero" (linear from 0), "log" (if the values
// span enough), "early" (that, with 0) or "clock" (as for `clockText`).
// A series is {label, classes, on, x, y}, and perhaps low, high, dots, hollow and seconds.
// A spot, for the tip, is {series, k}: one point of one series.

const MARGINS = { left: 58, right: 16, top: 10, bottom: 40 };
const LABEL_ROOM = 18;
const MOST_TOOLTIP_ROWS = 12;

function formatOn(axis, value) {
  if (axis.kind === "clock") return clockText(axis, value);
  return axis.unit ? prefixed(value, axis.unit, 4) : number(value, axis.digits ?? 4);
}

function tickOn(axis, tick) {
  if (axis.kind === "clock") return clockText(axis, tick, true);
  return axis.unit ? prefixed(tick, axis.unit) : tickLabel(tick);
}

function axisScale(axis, arrays, padding) {
  let [low, least, high] = [Infinity, Infinity, -Infinity];
  for (const values of [...arrays, axis.range ?? [], axis.limits ?? []]) {
    for (const value of values.filter(Number.isFinite)) {
      [low, high] = [Math.min(low, value), Math.max(high, value)];
      if (value > 0) least = Math.min(least, value);
    }
  }
  if (low > high) return linearScale(0, 1);
  if (axis.kind === "clock") return clockScale(axis, low, high);
  const isWide = high > 20 * least;
  if (isWide && axis.kind === "early") {
    return symlogScale(0, high, 10 ** Math.ceil(Math.log10(least) - 0.3), 0.4);
  }
  if (isWide && axis.kind === "log") {
    const room = 10 ** (padding * (Math.log10(high) - Math.log10(least)));
    return logScale(least / room, Math.min(high * room, Number.MAX_VALUE));
  }
  const start = axis.kind === "linear" ? low - padding * (high - low) : Math.min(low, 0);
  return linearScale(start, high + padding * (high - start), axis.whole);
}

const swatch = ({ classes }) => html("i", { class: `swatch ${classes}` });

/** Fill `legend` with a button for each series, which turns its `on`, and then calls `redraw`. */
function fillLegend(legend, series, redraw) {
  const buttons = series.map((each) =>
    html("button", { title: "Show or hide" }, swatch(each), ...unbroken(each.label)),
  );
  const mark = () =>
    buttons.forEach((button, k) => button.setAttribute("aria-pressed", series[k].on));
  const turn = (some, on) => {
    some.forEach((each) => (each.on = on));
    mark();
    redraw();
  };
  buttons.forEach((button, k) =>
    button.addEventListener("click", () => turn([series[k]], !series[k].on)),
  );
  const all = (label, on) =>
    html("button", { class: "link", onclick: () => turn(series, on) }, label);
  legend.replaceChildren(
    ...buttons,
    ...(series.length > 5 ? [all("All", true), all("None", false)] : []),
  );
  mark();
}

class Chart {
  keys = "← and → go along the line. ↑ and ↓ go to another.";

  /** `seek(seconds)` is called with the time of the point that is pressed or dragged over. */
  constructor(figure, { height, seek = null }) {
    Object.assign(this, { height, seek, cursor: NaN });
    this.plot = svg("svg", { class: "chart", "aria-roledescription": "chart", height });
    this.plot.setAttribute("aria-description", this.keys);
    this.title = find("h3", figure)?.textContent;
    figure.insertBefore(this.plot, find(".legend", figure));
    tooltip.follow(this.plot, this);
    whenResized(figure, () => this.draw());
    if (!seek) return;
    this.keys += " Enter opens the map.";
    this.plot.classList.add("seeks");
    const drag = ({ buttons, clientX, clientY }) => {
      const { left, top } = this.plot.getBoundingClientRect();
      if (buttons === 1) this.press(this.spotAt(clientX - left, clientY - top));
    };
    this.plot.addEventListener("pointerdown", drag);
    this.plot.addEventListener("pointermove", drag);
  }

  show(xAxis, yAxis, series) {
    Object.assign(this, { xAxis, yAxis, series });
    if (tooltip.source?.reader === this) tooltip.hide();
    this.margin = { ...MARGINS };
    if (!xAxis.label) this.margin.bottom -= LABEL_ROOM;
    if (!yAxis.label && !yAxis.unit) this.margin.left -= LABEL_ROOM;
    const names = [this.title || yAxis.label || series[0]?.label, xAxis.label || "time"];
    this.plot.setAttribute("aria-label", names.join(" against "));
    this.draw();
  }

  get shown() {
    return this.series.filter((series) => series.on);
  }

  left(value) {
    return this.margin.left + this.x.share(value) * (this.width - this.margin.left - this.margin.right);
  }

  top(value) {
    return this.margin.top + (1 - this.y.share(value)) * (this.height - this.margin.top - this.margin.bottom);
  }

  draw() {
    const shown = this.shown;
    // A baseline that dies away altogether would stretch the axis, and flatten the other curves.
    const own = shown.filter((series) => !series.classes.includes("baseline"));
    const floor =
      axisScale(
        this.yAxis,
        own.map((series) => series.y),
        0,
      ).low / 1000;
    const heights = shown.flatMap((series) => {
      const y = own.includes(series) ? series.y : series.y.filter((value) => value > floor);
      return series.high ? [y, series.high, series.low.filter((low, k) => low > y[k] / 10)] : [y];
    });
    this.width = this.plot.clientWidth;
    this.x = axisScale(
      this.xAxis,
      shown.map((series) => series.x),
      this.xAxis.padding ?? 0,
    );
    this.y = axisScale(this.yAxis, [...heights, [this.yAxis.target]], 0.05);
    if (!shown.includes(this.aimed?.series)) this.aimed = null;
    this.marks = svg("g");
    this.rule = svg("line", { class: "cursor", y1: this.margin.top, y2: this.height - this.margin.bottom });
    const lines = shown.toReversed().map((series) => this.line(series));
    this.plot.replaceChildren(...this.axes(), ...this.levels(), ...lines, this.rule, this.marks);
    this.moveCursor(this.cursor);
  }

  axes() {
    const [right, bottom] = [this.width - this.margin.right, this.height - this.margin.bottom];
    const text = (x, y, anchor, words, more) =>
      svg("text", { x, y, "text-anchor": anchor, ...more }, words);
    return [
      ...this.x.ticks(Math.max(3, this.width / 75)).flatMap((tick) => {
        const x = this.left(tick);
        const grid = svg("line", { class: "grid", x1: x, x2: x, y1: this.margin.top, y2: bottom });
        return [grid, text(x, bottom + 15, "middle", tickOn(this.xAxis, tick))];
      }),
      ...this.y.ticks(Math.max(4, this.height / 34)).flatMap((tick) => {
        const y = this.top(tick);
        const grid = svg("line", { class: "grid", x1: this.margin.left, x2: right, y1: y, y2: y });
        return [grid, text(this.margin.left - 6, y + 4, "end", tickOn(this.yAxis, tick))];
      }),
      text((this.margin.left + right) / 2, this.height - 6, "middle", this.xAxis.label),
      text(-(this.margin.top + bottom) / 2, 11, "middle", this.yAxis.label, {
        transform: "rotate(-90)",
      }),
    ];
  }

  /** Return the lines of the target and of the limits. */
  levels() {
    const { target, limits = [] } = this.yAxis;
    const line = (value, classes) => {
      const [x2, y] = [this.width - this.margin.right, this.top(value)];
      return svg("line", { class: classes, x1: this.margin.left, x2, y1: y, y2: y });
    };
    const lines = limits.map((limit) => line(limit, "target limit"));
    if (!target) return lines;
    const label = svg("text", { x: this.margin.left + 4, y: this.top(target) - 4 }, "target");
    return [...lines, line(target, "target"), label];
  }

  /** Return the pixels of a series' point, or null if the axes have no place for it. */
  point(series, k) {
    const [x, y] = [this.left(series.x[k]), this.top(series.y[k])];
    return Number.isFinite(x + y) && y <= this.height - this.margin.bottom + 0.5 ? [x, y] : null;
  }

  group(series, ...children) {
    return svg("g", { class: `series ${series.classes}` }, ...children);
  }

  line(series) {
    const points = indices(series.x.length).map((k) => this.point(series, k));
    const steps = points.map((point, k) => (point ? `${points[k - 1] ? "L" : "M"}${point}` : ""));
    const dots = points.map((point, k) => {
      if (!point || (!series.dots && (points[k - 1] || points[k + 1]))) return null;
      const classes = series.hollow?.[k] ? "hollow" : "";
      return svg("circle", { cx: point[0], cy: point[1], r: 3.5, class: classes });
    });
    const path = svg("path", { d: steps.join("") });
    return this.group(series, series.high && this.band(series, points), path, ...dots);
  }

  band({ low, high }, points) {
    const known = indices(points.length).filter(
      (k) => points[k] && Number.isFinite(high[k] - low[k]),
    );
    const edge = (values) =>
      known.map((k) => `${points[k][0]},${this.top(Math.max(values[k], this.y.low))}`);
    const corners = [...edge(high), ...edge(low).reverse()].join(" ");
    return svg("polygon", { points: corners, class: known.length === 1 ? "bar" : "" });
  }

  moveCursor(value) {
    this.cursor = value;
    const x = this.left(value);
    this.rule.style.display = Number.isFinite(x) ? "" : "none";
    if (Number.isFinite(x)) fill(this.rule, { x1: x, x2: x }, []);
  }

  /** Return the indices of a series' points that are drawn. */
  drawnOf(series) {
    return indices(series.x.length).filter((k) => this.point(series, k));
  }

  /** Return each shown series' point that is nearest to a pixel across, with where it is `at`. */
  across(x, y = null) {
    return this.shown.flatMap((series) => {
      const k = nearest(series.x.length, (j) => {
        const [left, top] = this.point(series, j) ?? [NaN, NaN];
        // Among points that crowd, such as a spike and its foot, the height decides.
        const gap = Math.abs(left - x);
        return y === null ? gap : 1000 * Math.max(gap - 3, 0) + Math.hypot(gap, top - y);
      });
      return k === null ? [] : [{ series, k, at: this.point(series, k) }];
    });
  }

  spotAt(x, y) {
    const near = this.across(x, y);
    return near[nearest(near.length, (j) => Math.hypot(near[j].at[0] - x, near[j].at[1] - y))];
  }

  /** The keys start at the cursor, or else at the left. */
  firstSpot() {
    return this.across(this.left(this.cursor) || 0)[0];
  }

  step(spot, { key, shiftKey }) {
    const own = this.drawnOf(spot.series);
    const along = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[key];
    if (along && own.length > 1) {
      const to = own.indexOf(spot.k) + along * (shiftKey ? 10 : 1);
      return { series: spot.series, k: own[clamp(to, 0, own.length - 1)] };
    }
    const by = along ?? { ArrowUp: -1, ArrowDown: 1 }[key];
    const others = this.across(this.pixelOf(spot)[0]);
    const from = others.findIndex(({ series }) => series === spot.series);
    return by && others[clamp(from + by, 0, others.length - 1)];
  }

  pixelOf({ series, k }) {
    return this.point(series, k) ?? [0, 0];
  }

  press(spot) {
    if (spot) this.seek?.(spot.series.seconds[spot.k]);
  }

  leave() {
    this.marks.replaceChildren();
  }

  /** Mark and list a point, and those of other series above and below it. */
  describe(best) {
    this.leave();
    if (!best) return null;
    const [x, y] = this.pixelOf(best);
    const found = this.across(x)
      .map((each) => (each.series === best.series ? { ...best, at: [x, y] } : each))
      .filter(({ at }) => Math.abs(at[0] - x) < 12)
      .sort((a, b) => Math.abs(a.at[1] - y) - Math.abs(b.at[1] - y))
      .slice(0, MOST_TOOLTIP_ROWS)
      .sort((a, b) => a.at[1] - b.at[1]);
    const where = best.series.x[best.k];
    const rows = found.map(({ series, k, at }) => {
      this.marks.append(this.group(series, svg("circle", { cx: at[0], cy: at[1], r: 4.5 })));
      const [value, low, high] = [series.y, series.low, series.high].map(
        (each) => each?.[k] ?? NaN,
      );
      const band = Number.isNaN(low)
        ? ""
        : ` (${formatOn(this.yAxis, low)} to ${formatOn(this.yAxis, high)})`;
      const aside = series.x[k] === where ? "" : ` at ${formatOn(this.xAxis, series.x[k])}`;
      return [series.label, formatOn(this.yAxis, value) + band + aside, swatch(series)];
    });
    const title = [this.xAxis.label, formatOn(this.xAxis, where)].filter(Boolean).join(": ");
    return { title, rows };
  }
}
