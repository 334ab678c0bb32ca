// A plan's page: the layout over its uncertainty and the drawings, tied to the table of nodes; and
// the curves.

const { budget, options: weighed, facts } = data;
const { nodes, raster, markers } = data.map;
nodes.ids = facts.ids;
const ramp = new Ramp(data.map.ramp);
const rows = [...find("#nodes").tBodies[0].rows];
const state = { node: null, overlays: true };

function options() {
  const { node, overlays } = state;
  return { ramp, raster, overlays, labels: overlays, selected: overlays ? node : null };
}

function isCutNode(node) {
  const cut = markers["cut node"];
  return cut?.x.some((x, k) => x === nodes.x[node] && cut.y[k] === nodes.y[node]);
}

const errorRow = (value) => ["expected error", measure(value, data.unit, 4)];

function describeNode(node) {
  const neighbours = facts.neighbours[node].split("; ").filter(Boolean);
  const more = facts.degrees[node] - neighbours.length;
  const about = [
    [nodes.roles[node], positionOf(nodes, node)],
    facts.places[node] && ["at", facts.places[node]],
    errorRow(facts.errors[node]),
    facts.hops[node] && ["sends to", facts.hops[node]],
    ...neighbours.map((each, k) => [k ? "" : "neighbours", each]),
    more > 0 && ["", `and ${number(more)} more, in links.csv`],
    isCutNode(node) && ["its loss", "splits the network"],
  ];
  return { title: `Node ${nodes.names[node]}`, rows: about };
}

function describe(view, { node, cell }) {
  view.canvas.style.cursor = node === null ? "" : "pointer";
  if (node !== null) return describeNode(node);
  if (!cell || view !== map || Number.isNaN(raster[cell.index])) return null;
  return { title: position(cell.x, cell.y, cell.z), rows: [errorRow(raster[cell.index])] };
}

function pick(node) {
  state.node = node;
  rows.forEach((row, k) => row.classList.toggle("picked", k === node));
  MapView.all.forEach((view) => view.draw());
}

function press({ node }) {
  pick(node);
  const [row, pane] = [rows[state.node], find("#nodes").parentElement];
  if (row) pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
}

const reading = { describe, press, visits: "node" };
find("#plan .tabs").before(MapView.layerPicker(data.map.site) ?? "");
const map = new PlanView(find("#plan"), data.map, { ...reading, options, tallest: 480 });
// The map sets the nodes of one mast apart, but each drawing has one height.
const trueToScale = { ...data.map, nodes: { ...nodes, y: nodes.mast?.y ?? nodes.y } };
document.querySelectorAll(".drawing").forEach((figure, k) => {
  const own = () => ({ own: data.drawings[k].nodes, selected: state.node });
  const tallest = data.drawings.length > 1 ? 400 : 820;
  const view = new Drawing(figure, trueToScale, { ...reading, options: own, tallest });
  view.bounds = data.drawn;
  view.draw();
});
rows.forEach((row, k) => row.addEventListener("pointerenter", () => pick(k)));
addEventListener("beforeprint", () => pick(null));
tabs(find("#plan .tabs"), ["With network", "Map alone"], (name) => {
  state.overlays = name === "With network";
  map.draw();
});
addEventListener("keydown", (event) => event.key === "Escape" && pick(null));
keepInHistory("layer");

weighed?.axes.forEach(({ key, label, target }, k) => {
  const figure = document.querySelectorAll("#options figure")[k];
  const chart = new Chart(figure, { height: 210 });
  const series = weighed.series.map((each, index) => {
    const look = { classes: `case-${index % 7}`, dots: true, on: true };
    return { ...look, label: each.label, hollow: each.hollow, x: each.cost, y: each[key] };
  });
  fillLegend(find(".legend", figure), series, () => chart.draw());
  chart.cursor = weighed.own;
  chart.show({ label: "cost", kind: "linear", padding: 0.03 }, { label, kind: "zero", target }, series);
});

if (budget) {
  const chart = new Chart(find("#budget"), { height: 230 });
  const line = (label, classes, y, hollow) => ({
    label,
    classes,
    y,
    hollow,
    x: budget.sensors,
    dots: true,
    on: true,
  });
  const series = [
    line("planned", "ensemble", budget.planned),
    line("best grid", "nodes", budget.grid, budget.isSplit.grid),
    line("random, median", "plain", budget.random, budget.isSplit.random),
  ];
  fillLegend(find("#budget .legend"), series, () => chart.draw());
  chart.cursor = budget.own;
  const xAxis = { label: budget.xLabel, kind: "linear", whole: true, padding: 0.03 };
  chart.show(xAxis, { label: budget.yLabel, kind: "linear", target: budget.target }, series);
}
