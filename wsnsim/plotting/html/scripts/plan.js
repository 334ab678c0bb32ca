// A plan's page: the layout over its uncertainty, tied to the table of nodes, and the curve.

const { nodes, links, site, budget } = data;
const MOST_LABELS = 60;
const ramp = new Ramp(data.ramp);
const rows = [...find("#nodes").tBodies[0].rows];
const state = { node: null, layers: null };

function drawNode(view, k, radius) {
  const [x, y, role] = [nodes.x[k], nodes.y[k], nodes.roles[k]];
  const plain = nodes.existing[k] ? "#a6a6a6" : role === "relay" ? "#f0a030" : "#fff";
  const shape =
    { base: "star", relay: "triangle" }[role] ?? (nodes.existing[k] ? "square" : "circle");
  const size = radius * (role === "base" ? 1.7 : 1) * (k === state.node ? 1.4 : 1);
  view.mark(x, y, size, k === state.node ? MARK_COLOUR : plain, shape);
  if (nodes.cut[k]) view.mark(x, y, radius / 2.4, "#d00000", "circle", "#d00000");
  if (nodes.names.length > MOST_LABELS && k !== state.node) return;
  const isEast = view.left(x) > view.width - 60;
  const label = [
    nodes.names[k],
    view.left(x) + (isEast ? -7 : 7),
    Math.max(view.top(y) - 6, 10),
    120,
  ];
  const textAlign = isEast ? "right" : "left";
  Object.assign(view.pen, { textAlign, fillStyle: "#111", strokeStyle: "#fffd", lineWidth: 3 });
  view.pen.strokeText(...label);
  view.pen.fillText(...label);
}

function paint(view) {
  view.ground(data.uncertainty, ramp);
  if (state.layers === "Map alone") return ramp;
  view.pen.save();
  view.trace(site.outline);
  view.pen.clip("evenodd");
  view.lines(data.noMount, "#f07020", 2);
  view.lines(data.zones, "#ee8fc3", 2, [6, 4]);
  view.pen.restore();
  view.lines(linkPoints(nodes, links), "#fffc", linkWidth(links));
  view.lines(
    linkPoints(nodes, links, (a, b) => a === state.node || b === state.node),
    MARK_COLOUR,
    2.5,
  );
  for (let k = 0; k < data.scored.length; k += 2) {
    view.mark(data.scored[k], data.scored[k + 1], 3.5, "#fff", "cross", "#fff");
  }
  const radius = view.radiusFor(nodes.names.length);
  nodes.names.forEach((_, k) => drawNode(view, k, radius));
  return ramp;
}

function describe(view, x, y) {
  const [node, cell] = [view.pointAt(nodes, x, y), view.cellAt(x, y)];
  const value = cell ? data.uncertainty[cell.index] : NaN;
  const error = !Number.isNaN(value) && ["expected error", measure(value, data.unit, 4)];
  view.canvas.style.cursor = node === null ? "" : "pointer";
  if (node === null) return error && { title: position(cell.x, cell.y), rows: [error] };
  const about = [
    [nodes.roles[node], position(nodes.x[node], nodes.y[node])],
    ["links to rely on", number(nodes.links[node])],
    nodes.cut[node] > 0 && ["its loss", "splits the network"],
  ];
  return { title: `Node ${nodes.names[node]}`, rows: [...about, error] };
}

function pick(node) {
  state.node = node;
  rows.forEach((row, k) => row.classList.toggle("picked", k === node));
  map.draw();
}

function press(view, x, y) {
  pick(view.pointAt(nodes, x, y, 14));
  const [row, pane] = [rows[state.node], find("#nodes").parentElement];
  if (row) pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
}

const map = new MapView(find("#plan"), site, { paint, describe, press, tallest: 560 });
rows.forEach((row, k) => row.addEventListener("pointerenter", () => pick(k)));
tabs(find("#plan .tabs"), ["With network", "Map alone"], (name) => {
  state.layers = name;
  map.draw();
});

if (budget) {
  const chart = new Chart(find("#budget"), { height: 230 });
  const line = (label, looks, y, hollow) => ({
    label,
    looks,
    y,
    hollow,
    x: budget.sensors,
    dots: true,
    on: true,
  });
  const series = [
    line("planned", "ensemble", budget.planned),
    line("best grid", "nodes", budget.grid, budget.gridApart),
    line("random, median", "plain", budget.random, budget.randomApart),
  ];
  fillLegend(find("#budget .legend"), series, () => chart.draw());
  chart.cursor = budget.own;
  const xAxis = { label: budget.xLabel, kind: "linear", whole: true, padding: 0.03 };
  chart.show(xAxis, { label: budget.yLabel, kind: "linear", target: budget.target }, series);
}
