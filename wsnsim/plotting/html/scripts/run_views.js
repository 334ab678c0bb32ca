// A run's maps, or for a linear model its graph and coefficients, at the frame and node in `state`.

const { nodes, links, frames, site } = data;
const places = frames?.places;
const state = { frame: 0, node: null, setting: null };

const ramps = {
  delivery: new Ramp(links.ramp),
  heat: frames && new Ramp(frames.heat),
  error: frames && new Ramp(frames.error),
};

/** Return the present frame's part of an array. One with a single part holds for all frames. */
function now(values, size = values.length / data.times.length) {
  const start = values.length > size ? state.frame * size : 0;
  return values.subarray(start, start + size);
}

/** Return the picked node's estimate, if the page has it, or else the ensemble's. */
function shownEstimate() {
  const index = nodes.mapped.indexOf(state.node);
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

function drawNodes(view) {
  const radius = view.radiusFor(nodes.names.length);
  nodes.names.forEach((_, k) => {
    const senses = (nodes.roles?.[k] ?? "sensor") === "sensor";
    view.mark(nodes.x[k], nodes.y[k], radius, senses ? "#fff" : "#999");
  });
}

/** Each half of a link has the colour of the messages that leave from its end. */
function drawDelivery(view) {
  const halves = new Map();
  links.ends.forEach((from, k) => {
    if (!links.heard[k]) return;
    const [to, colour] = [links.ends[k ^ 1], ramps.delivery.colour(links.delivery[k])];
    const middle = [nodes.x, nodes.y].map((along) => (along[from] + along[to]) / 2);
    if (!halves.has(colour)) halves.set(colour, []);
    halves.get(colour).push(nodes.x[from], nodes.y[from], ...middle, NaN, NaN);
  });
  halves.forEach((points, colour) => view.lines(points, colour, 1.5 * linkWidth(links.ends)));
}

function drawPlaces(view, values, ramp) {
  const radius = 1.6 * view.radiusFor(values.length);
  values.forEach((value, k) => {
    const shape = places.heldOut[k] ? "square" : "circle";
    view.mark(places.x[k], places.y[k], radius, ramp.colour(value), shape, themeColour("ink"));
  });
}

/** Draw the picked node with its links, and if `all` the base and the nodes that are off. */
function drawMarks(view, all) {
  const radius = Math.max(view.radiusFor(nodes.names.length), 3);
  const mark = (k, size, ...looks) => view.mark(nodes.x[k], nodes.y[k], size * radius, ...looks);
  if (state.node !== null && all) {
    const own = linkPoints(nodes, links.ends, (a, b) => a === state.node || b === state.node);
    view.lines(own, MARK_COLOUR, 2);
  }
  if (nodes.base !== null && all) mark(nodes.base, 1.8, "#fff", "star");
  if (state.node !== null) mark(state.node, 1.4, MARK_COLOUR);
  if (all) now(nodes.on).forEach((on, k) => on || mark(k, 1.6, "#e0201b", "cross", "#fff"));
}

function paintSetting(view) {
  const isLinks = state.setting === "Links";
  const truth = isLinks ? null : moment().truth;
  view.ground(places ? null : truth, ramps.heat);
  if (isLinks) drawDelivery(view);
  if (state.setting === "Both") {
    view.lines(linkPoints(nodes, links.ends), places ? "#8889" : "#fffa", linkWidth(links.ends));
  }
  if (state.setting !== "Field") drawNodes(view);
  if (places && !isLinks) drawPlaces(view, truth, ramps.heat);
  drawMarks(view, state.setting !== "Field");
  return isLinks ? ramps.delivery : ramps.heat;
}

function paintEstimate(view) {
  view.ground(moment().estimate, ramps.heat);
  drawMarks(view, false);
  return ramps.heat;
}

function paintError(view) {
  const { error } = moment();
  view.ground(places ? null : error, ramps.error);
  if (places) drawPlaces(view, error, ramps.error);
  else drawMarks(view, false);
  return ramps.error;
}

function describePixel(view, x, y) {
  const node = view.paint === paintSetting ? view.pointAt(nodes, x, y) : null;
  view.canvas.style.cursor = node === null ? "" : "pointer";
  const ofNode = node !== null && [
    "node",
    nodes.names[node] + (now(nodes.on)[node] ? "" : " (off)"),
  ];
  const [cell, place] = [view.cellAt(x, y), places ? view.pointAt(places, x, y) : null];
  const values = frames && site && moment();
  const row = (label, value, digits) => [label, measure(value, data.unit, digits)];
  const compared = (k) => [
    row(places ? "logged" : "truth", values.truth[k]),
    row("estimate", values.scored[k]),
    row("error", values.error[k], 3),
  ];
  if (place !== null) {
    const title = `Place ${places.names[place]}${places.heldOut[place] ? ", held out" : ""}`;
    return { title, rows: [...compared(place), ofNode] };
  }
  if (values && cell && !Number.isNaN((places ? values.estimate : values.truth)[cell.index])) {
    const rows = places ? [row("estimate", values.estimate[cell.index])] : compared(cell.index);
    return { title: position(cell.x, cell.y), rows: [...rows, ofNode] };
  }
  if (node === null) return null;
  return { title: `Node ${ofNode[1]}`, rows: [["links", number(nodes.neighbours[node])]] };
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
      const gauge = html(
        "div",
        { class: "gauge" },
        bar,
        html("i", { style: `left: ${at(truth[k])}%` }),
      );
      const figures = [number(estimate[k]), number(truth[k]), number(error[k], 3)];
      const cells = figures.map((text) => html("td", { class: "number" }, text));
      return html("tr", {}, html("td", {}, name), html("td", {}, gauge), ...cells);
    });
    this.body.replaceChildren(...rows);
  }
}
