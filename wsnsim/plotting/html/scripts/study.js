// Joins the parts of a mapped log's page: the map in time, the maps of the whole log, and graphs.

const { nodes: sensors, site: wholeSite } = data.map;
// One layer shows at a time, so sensors on one mast need not be drawn apart.
if (sensors.mast) sensors.y = data.map.places.y = sensors.mast.y;
const shown = { frame: 0, sensor: null };
const degrees = (value) => (Number.isNaN(value) ? "–" : `${value.toFixed(2)} ${data.unit}`);
const atHeight = (z) => (z === null || z === undefined ? "" : `, ${number(z)} m up`);

/** Return the present frame's part of an array. */
function inFrame(values) {
  const size = values.length / data.times.length;
  return values.subarray(shown.frame * size, (shown.frame + 1) * size);
}

const seriesOf = (label, classes, { time, value }) => ({
  label,
  classes,
  on: true,
  x: time,
  y: value,
  seconds: time,
});

const extremes = [
  seriesOf("warmest reading", "nodes", data.warmest),
  seriesOf("coldest reading", "ensemble", data.coldest),
];
const timeAxis = {
  ...clockAxis,
  label: "",
  range: [data.seconds[0], data.seconds.at(-1)],
};
const temperatureAxis = { label: "", kind: "linear", limits: data.limits };

/** Return the tooltip for a spot of a map, given the rows for a sensor and for a cell. */
function describeWith(ofSensor, ofCell, z = null) {
  return (view, { place: sensor, cell }) => {
    const { places } = view.map;
    if (sensor !== null) return { title: `Sensor ${places.names[sensor]}`, rows: ofSensor(sensor) };
    const rows = cell && ofCell(cell.index);
    return rows && { title: position(cell.x, cell.y, z ?? cell.z), rows };
  };
}

function mapInTime(selector, ramp, values, withReadings) {
  return new MapView(find(selector), data.map, {
    options: () => ({
      ramp,
      raster: inFrame(values),
      values: inFrame(data.readings).map((reading) => (withReadings ? reading : NaN)),
      selected: shown.sensor,
    }),
    describe: describeWith(
      (sensor) => [["reading", degrees(inFrame(data.readings)[sensor])]],
      (cell) =>
        !Number.isNaN(inFrame(data.estimates)[cell]) && [
          ["estimate", degrees(inFrame(data.estimates)[cell])],
          ["uncertainty", degrees(inFrame(data.deviations)[cell])],
        ],
    ),
    press: ({ place }) => pickSensor(place),
    visits: "place",
    tallest: 380,
  });
}

const viewsInTime = [
  mapInTime("#estimate", new Ramp(data.map.ramp), data.estimates, true),
  mapInTime("#deviation", new Ramp(data.deviationRamp), data.deviations, false),
];

const timePlayer = new Player((frame) => {
  shown.frame = frame;
  showMoment();
});

const timeChart =
  find("#curves") &&
  new Chart(find("#curves"), { height: 220, seek: (time) => timePlayer.open(time) });

function showMoment() {
  const when = timeChart ? ` at ${data.times[shown.frame]}` : "";
  const height = atHeight(wholeSite.layers[MapView.layer]);
  find("#estimate h2").textContent = `Temperature${when}${height}`;
  find("#deviation h2").textContent = `Uncertainty${height}`;
  viewsInTime.forEach((view) => view.draw());
  timeChart?.moveCursor(data.seconds[shown.frame]);
  const { sensor } = shown;
  find("#picked").textContent =
    sensor === null
      ? ""
      : `Sensor ${sensors.names[sensor]} at ${positionOf(sensors, sensor)}: ` +
        degrees(inFrame(data.readings)[sensor]);
  tooltip.refresh();
}

function pickSensor(sensor) {
  const focused = document.activeElement;
  shown.sensor = sensor;
  find("#node").value = sensor ?? "";
  if (sensor !== null && data.map.places.layer) {
    find("#layer").value = MapView.layer = data.map.places.layer[sensor];
  }
  if (timeChart) {
    const own = (k) => [seriesOf(`sensor ${sensors.names[k]}`, "own", data.series[k])];
    const series = [...(sensor === null ? [] : own(sensor)), ...extremes];
    fillLegend(find("#curves .legend"), series, () => timeChart.draw());
    timeChart.show(timeAxis, { ...temperatureAxis, label: `temperature (${data.unit})` }, series);
  }
  showMoment();
  if (!focused.isConnected) find("#node").focus();
}

/** Add a map of one layer to `parent`. `options` are those of `MapView.drawLayers`. */
function addMap(parent, title, { z, map }, options, describe) {
  const heading = html("div", { class: "heading" }, html("h3", {}, title + atHeight(z)));
  const figure = parent.appendChild(html("figure", {}, heading));
  return new MapView(figure, map, { options: () => options, describe, visits: "place", tallest: 560 });
}

function addOverallMap(parent, layer, name) {
  const { title, ramp, raster, values, spot } = layer.maps[name];
  const row = (value) => [title.toLowerCase(), `${value.toFixed(2)} ${ramp.label}`];
  const describe = describeWith(
    (sensor) => [["its own", row(values[sensor])[1]]],
    (cell) => !Number.isNaN(raster[cell]) && [row(raster[cell])],
    layer.z,
  );
  const hasZones = name === "chance" || name === "hours";
  const options = { raster, values, selected: spot, labels: spot !== null, mostLabels: 0 };
  const colours = { ramp: new Ramp(ramp), overlays: hasZones };
  return addMap(parent, title, layer, { ...options, ...colours }, describe);
}

function addPlan(parent, layer) {
  const { x, y } = layer.map.nodes;
  const describe = describeWith(
    (sensor) => [["at", position(x[sensor], y[sensor])]],
    () => null,
  );
  const options = { overlays: true, labels: Boolean(x), mostLabels: 150 };
  const symbols = layer.kept.map((isKept) => (isKept ? "selected" : "sensor"));
  const map = { ...layer.map, nodes: { ...layer.map.nodes, symbols }, zones: [] };
  return addMap(parent, "Sensors", { ...layer, map }, options, describe);
}

function addGraphs(parent) {
  const range = extremes.flatMap((series) => [...series.y]);
  const figures = data.graphs.map((k) => html("figure", {}, html("h3", {}, sensors.names[k])));
  parent.append(...figures);
  data.graphs.forEach((sensor, k) => {
    const series = seriesOf(data.unit, "ensemble", data.series[sensor]);
    new Chart(figures[k], { height: 105 }).show(timeAxis, { ...temperatureAxis, range }, [series]);
  });
}

// All figures are in place before any is drawn, since each takes its share of the width.
const overallViews = [...document.querySelectorAll("[data-maps]")].flatMap((parent) => {
  const names = parent.dataset.maps.split(" ");
  parent.style.setProperty("--across", names.length);
  return data.overall.flatMap((layer) => names.map((name) => addOverallMap(parent, layer, name)));
});
find("#plan")?.style.setProperty("--across", Math.min(data.overall.length, 2));
overallViews.push(...data.overall.map((layer) => addPlan(find("#plan"), layer)));
overallViews.forEach((view) => view.draw());
if (timeChart) addGraphs(find(".graphs"));

const sensorPicker = find("#node");
fill(
  sensorPicker,
  { onchange: () => pickSensor(sensorPicker.value === "" ? null : Number(sensorPicker.value)) },
  [
    html("option", { value: "" }, "All sensors"),
    ...sensors.names.map((name, value) => html("option", { value }, `Sensor ${name}`)),
  ],
);
sensorPicker.before(MapView.layerPicker(wholeSite) ?? "");
if (wholeSite.layers.length) find("#layer").value = MapView.layer = data.opening.layer;
find("#layer")?.addEventListener("change", showMoment);
addEventListener("keydown", (event) => event.key === "Escape" && shown.sensor !== null && pickSensor(null));
pickSensor(null);
timePlayer.go(data.opening.frame);
keepInHistory("node", "layer", "time");
