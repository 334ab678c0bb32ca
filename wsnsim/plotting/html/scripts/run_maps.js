// A run's maps, or for a linear model its graph and coefficients, at the frame and node in `state`.

const { byNode, frames } = data;
const { nodes, links, site, places } = data.map;
const MOST_NEIGHBOURS = 12;
const state = { frame: 0, node: null, tab: null };

const ramps = {
  delivery: new Ramp(data.map.ramp),
  heat: frames?.heat && new Ramp(frames.heat),
  error: frames && new Ramp(frames.error),
};

/** Return the present frame's part of an array. One with a single part holds for all frames. */
function now(values, size = values.length / data.times.length) {
  const start = values.length > size ? state.frame * size : 0;
  return values.subarray(start, start + size);
}

/** Return the picked node's estimate, if the page has it, or else the ensemble's. */
function shownEstimate() {
  const index = byNode.mapped.indexOf(state.node);
  return { ...frames.estimates[index + 1], owner: index < 0 ? null : nodes.names[state.node] };
}

/** Return the frame's estimate, truth and error. In a replay the last two are by place. */
function moment() {
  const estimate = shownEstimate();
  const scored = now(estimate.places ?? estimate.values);
  const truth = now(frames.truth, scored.length);
  const error = Float64Array.from(scored, (value, k) => value - truth[k]);
  return { estimate: now(estimate.values), scored, truth, error };
}

/** Return the options for a map of values that exist only where the truth is known. */
const whereKnown = (values, ramp) => ({ ramp, [places ? "values" : "raster"]: values });

function networkOptions() {
  const below =
    state.tab === "Links" ? { ramp: ramps.delivery } : whereKnown(moment().truth, ramps.heat);
  const on = now(byNode.on);
  const off = indices(on.length).filter((k) => !on[k]);
  const overlays = state.tab !== "Field";
  // Over the field, the names of all nodes would hide it.
  const names = { labels: overlays, mostLabels: state.tab === "Links" ? MOST_LABELS : 0 };
  return { ...below, ...names, overlays, selected: state.node, off };
}

function estimateOptions() {
  return { ramp: ramps.heat, raster: moment().estimate, selected: state.node };
}

function errorOptions() {
  return { ...whereKnown(moment().error, ramps.error), selected: places ? null : state.node };
}

function neighboursOf(node) {
  const ends = indices(links.ends.length).filter((end) => links.ends[end] === node);
  const names = ends.slice(0, MOST_NEIGHBOURS).map((end) => nodes.names[links.ends[end ^ 1]]);
  const more = nodes.degree[node] - names.length;
  return ["neighbours", (names.join(", ") || "none") + (more ? ` and ${number(more)} more` : "")];
}

function describe(view, { cell, place, ...spot }) {
  const node = view.options === networkOptions ? spot.node : null;
  view.canvas.style.cursor = node === null ? "" : "pointer";
  const ofNode = node !== null && [
    "node",
    nodes.names[node] + (now(byNode.on)[node] ? "" : " (off)"),
  ];
  const values = frames && site && moment();
  const row = (label, value, digits) => [label, measure(value, data.unit, digits)];
  const compared = (k) => [
    row(places ? "logged" : "truth", values.truth[k]),
    row("estimate", values.scored[k]),
    row("error", values.error[k], 3),
  ];
  if (place !== null) {
    const isHeldOut = places.symbols[place] === "held-out place";
    const title = `Place ${places.names[place]}${isHeldOut ? ", held out" : ""}`;
    return { title, rows: [...compared(place), ofNode, ofNode && neighboursOf(node)] };
  }
  if (values && cell && !Number.isNaN((places ? values.estimate : values.truth)[cell.index])) {
    const rows = places ? [row("estimate", values.estimate[cell.index])] : compared(cell.index);
    return { title: position(cell.x, cell.y, cell.z), rows: [ofNode, ofNode && neighboursOf(node), ...rows] };
  }
  if (node === null) return null;
  return { title: `Node ${ofNode[1]}`, rows: [neighboursOf(node)] };
}

/** A table of the coefficients, each with a bar for its estimate and a tick for the truth. */
class TermsView {
  constructor(figure) {
    const headings = ["estimate", frames.reference, "error"];
    const cells = headings.map((name) => html("th", { class: "number" }, name));
    this.body = html("tbody");
    const head = html("thead", {}, html("tr", {}, html("th", {}, "term"), html("th"), ...cells));
    figure.append(
      html("div", { class: "scroll" }, html("table", { class: "terms" }, head, this.body)),
    );
  }

  draw() {
    const { estimate, truth, error } = moment();
    const scale = linearScale(1.15 * Math.min(0, ...truth), 1.15 * Math.max(0, ...truth));
    const at = (value) => 100 * clamp(scale.share(value), 0, 1);
    const rows = frames.terms.map((name, k) => {
      const [from, to] = [at(0), at(estimate[k] || 0)].sort((a, b) => a - b);
      const bar = html("b", { style: `left: ${from}%; width: ${to - from}%` });
      const meter = html(
        "div",
        { class: "meter" },
        bar,
        html("i", { style: `left: ${at(truth[k])}%` }),
      );
      const figures = [number(estimate[k]), number(truth[k]), number(error[k], 3)];
      const cells = figures.map((text) => html("td", { class: "number" }, text));
      return html("tr", {}, html("td", {}, name), html("td", {}, meter), ...cells);
    });
    this.body.replaceChildren(...rows);
  }
}
