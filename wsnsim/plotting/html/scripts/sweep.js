// A sweep's page: six charts that share one legend, and a table for each figure.

const COLOURS = 7;
const DASHES = ["", "dashed", "dotted"];
const COSTS = {
  time: data.clock
    ? { ...data.clock, kind: "clock", label: "time from the start" }
    : { label: "time (s)", kind: "early", digits: 7 },
  bytes: { label: "sent by all nodes", kind: "log", unit: "B" },
  joules: { label: "energy used by all nodes", kind: "log", unit: "J" },
};

const cases = data.cases.map((each, k) => {
  const turn = Math.floor((each.number - 1) / COLOURS);
  const classes = `case-${(each.number - 1) % COLOURS} ${DASHES[turn % DASHES.length]}`;
  return { ...each, classes, label: `${each.number} ${each.name}`, on: k < COLOURS * DASHES.length };
});

function showTradeoff({ label, front, x, y, y_low: low, y_high: high }, chart) {
  const points = cases.map((each, k) => {
    const own = (values) => values.slice(k, k + 1);
    return { ...each, x: own(x), y: own(y), low: own(low), high: own(high), dots: true };
  });
  chart.show({ label, kind: "log", padding: 0.05 }, { label: data.score, kind: "log" }, [
    ...points,
    { ...front, classes: "baseline dotted", on: true },
  ]);
}

function showCurves() {
  const charts = Object.keys(COSTS).map((cost) => [
    cost,
    new Chart(find(`#${cost}`), { height: 300 }),
  ]);
  const tradeoffs = data.tradeoffs.map((each, k) => [
    each,
    new Chart(find(`#tradeoff-${k}`), { height: 300 }),
  ]);
  let error;
  const draw = () => {
    const label = data.errors[error] + (data.unit && ` (${data.unit})`);
    const target = error === 0 ? data.target : null;
    for (const [cost, chart] of charts) {
      const series = cases.map((each) => ({ ...each, x: each[cost], ...each.errors[error] }));
      chart.show(COSTS[cost], { label, kind: "log", target }, series);
    }
    tradeoffs.forEach(([each, chart]) => showTradeoff(each, chart));
  };
  fillLegend(find("#cases"), cases, draw);
  tabs(find("#curves .tabs"), data.errors, (label) => {
    error = data.errors.indexOf(label);
    draw();
  });
}

function showTables() {
  const panes = [...document.querySelectorAll("#summary [data-label]")];
  tabs(
    find("#summary .tabs"),
    panes.map((pane) => pane.dataset.label),
    (label) => {
      panes.forEach((pane) => (pane.hidden = pane.dataset.label !== label));
    },
  );
  for (const each of cases) {
    panes.forEach((pane) => find(`[data-case="${each.number}"] td`, pane)?.prepend(swatch(each)));
  }
}

if (find("#curves")) showCurves();
if (find("#summary")) showTables();
