// Joins the parts of a run's page.

const { curves } = data;
const seconds = curves.time;
const atFrames = (values) => Float64Array.from(curves.frames, (point) => values[point]);

const AXES = {
  time: clockAxis
    ? { ...clockAxis, label: "time" }
    : { label: "time (s)", kind: curves.evenTime ? "zero" : "early", digits: 6 },
  bytes: { label: "sent by all nodes", kind: "log", unit: "B" },
  joules: { label: "energy used by all nodes", kind: "log", unit: "J" },
};

function errorChart(along) {
  const x = curves[along];
  const { owner, rmse } = shownEstimate();
  // A baseline sends nothing, so it has no place among the costs.
  const series = curves.errors
    .filter((each) => along === "time" || !each.classes.includes("baseline"))
    .map((each) => ({ ...each, x, seconds }));
  if (owner !== null) {
    const label = `node ${owner}, RMSE`;
    series.unshift({ label, classes: "own", x: atFrames(x), y: rmse, seconds: data.seconds });
  }
  return { along, y: { label: curves.label, kind: "log" }, series };
}

function totalsChart(y, ...lines) {
  const classes = ["ensemble", "nodes"];
  const series = lines.map(([label, key], k) => ({
    label,
    classes: classes[k],
    x: curves.time,
    y: curves[key],
    seconds,
  }));
  const x = clockAxis ? AXES.time : { ...AXES.time, kind: "zero" };
  return { along: "time", x, y: { kind: "zero", ...y }, series };
}

const CHARTS = {
  ...(frames && {
    Error: () => errorChart("time"),
    "By bytes": () => errorChart("bytes"),
    "By joules": () => errorChart("joules"),
  }),
  Traffic: () => totalsChart({ label: "", unit: "B" }, ["sent by all nodes", "bytes"]),
  Energy: () => totalsChart({ label: "", unit: "J" }, ["used by all nodes", "joules"]),
  Nodes: () =>
    totalsChart({ label: "", whole: true }, ["nodes on", "on"], ["separate groups", "groups"]),
};

const player = new Player((frame) => {
  state.frame = frame;
  showFrame();
});

const chart = new Chart(find("#curves"), { height: 230, seek: (time) => player.open(time) });
let chartName, cursors;

function showChart() {
  const { along, x, y, series } = CHARTS[chartName]();
  cursors = atFrames(curves[along]);
  chart.cursor = cursors[state.frame];
  const off = chart.series?.filter((each) => !each.on).map((each) => each.label) ?? [];
  series.forEach((each) => (each.on = !off.includes(each.label)));
  fillLegend(find("#curves .legend"), series, () => chart.draw());
  chart.show(x ?? AXES[along], y, series);
}

function mapIn(selector, options) {
  const hasNodes = options === networkOptions;
  const press = ({ node }) => hasNodes && pick(node === state.node ? null : node);
  const visits = hasNodes ? "node" : "place";
  // The maps leave room for the curves in the window, where it is tall enough.
  const tallest = frames ? clamp(innerHeight - 700, 250, 400) : 380;
  return new MapView(find(selector), data.map, { options, press, describe, visits, tallest });
}

const views = [mapIn("#network", networkOptions)];
if (frames && site) views.push(mapIn("#estimate", estimateOptions), mapIn("#error", errorOptions));
else if (frames) views.push(new TermsView(find("#estimate")));

const present = html("div");

function showFrame() {
  if (frames) {
    const { owner, rmse } = shownEstimate();
    find("#estimate h2").textContent =
      owner === null ? "Ensemble estimate" : `Estimate of node ${owner}`;
    find("#error .heading span")?.replaceChildren(
      `RMSE ${measure(rmse[state.frame], data.unit, 3)}`,
    );
  }
  views.forEach((view) => view.draw());
  chart.moveCursor(cursors[state.frame]);
  if (state.node === null) find("#details").replaceChildren(...networkPanel());
  else present.replaceChildren(...nodeNow(state.node).filter(Boolean));
  tooltip.refresh();
}

let openedFrom = null;

/** Open a node's panel, or close it. The focus follows if what had it is replaced. */
function pick(node) {
  const [panel, focused] = [find("#details"), document.activeElement];
  const wasInside = panel.contains(focused);
  if (node !== null && !wasInside) openedFrom = focused === document.body ? null : focused;
  state.node = node;
  find("#node").value = node ?? "";
  if (node !== null)
    find("#details").replaceChildren(...nodePanel(node, present, pick).filter(Boolean));
  showChart();
  showFrame();
  if (!wasInside && focused.isConnected) return;
  (node === null ? (openedFrom ?? find("#node")) : panel).focus();
}

/** Act on a button of a table or a finding, which names a node, or a time and perhaps a place. */
function openFrom({ node, time, frame, x, y, z }) {
  find(".explorer").scrollIntoView();
  if (node !== undefined) {
    pick(Number(node));
    return find("#details").focus();
  }
  if (z !== undefined && find("#layer")) {
    const { layers } = site;
    find("#layer").value = MapView.layer = nearest(layers.length, (k) => Math.abs(layers[k] - z));
  }
  player.open(Number(time), Number(frame));
  if (x === undefined) return find("#time").focus({ preventScroll: true });
  const { canvas, reader } = views.at(-1);
  reader.aimed = reader.near(Number(x), Number(y));
  canvas.focus();
}

function fillPicker(picker) {
  const group = (label, members) => {
    const options = members.map((k) => html("option", { value: k }, `Node ${nodes.names[k]}`));
    return members.length > 0 && html("optgroup", { label }, ...options);
  };
  const others = indices(nodes.names.length).filter((k) => !byNode.mapped.includes(k));
  fill(picker, { onchange: () => pick(picker.value === "" ? null : Number(picker.value)) }, [
    html("option", { value: "" }, "Whole network"),
    group("With an estimate of their own", byNode.mapped),
    group("Links, traffic and battery only", others),
  ]);
}

Object.assign(state, data.opening);
fillPicker(find("#node"));
if (frames) find("#node").before(MapView.layerPicker(site) ?? "");
addEventListener("keydown", (event) => event.key === "Escape" && state.node !== null && pick(null));
tabs(find("#curves .tabs"), Object.keys(CHARTS), (name) => {
  chartName = name;
  showChart();
});
tabs(find("#network .tabs"), frames && site ? ["Both", "Field", "Links"] : ["Links"], (name) => {
  state.tab = name;
  find("#network h2").textContent = name === "Links" ? "Network" : places ? "Log" : "Truth";
  views[0].draw();
});
pick(state.node);
player.go(state.frame);
keepInHistory("node", "layer", "time");
for (const button of document.querySelectorAll("button[data-node], button[data-time]")) {
  button.addEventListener("click", () => openFrom(button.dataset));
}
