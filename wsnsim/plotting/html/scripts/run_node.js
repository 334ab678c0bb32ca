// The panel beside a run's curves: the picked node, or else the whole network.

function networkPanel() {
  const point = curves.frames[state.frame];
  const errors = frames ? curves.errors : [];
  return [
    html("h2", {}, `The network at ${data.times[state.frame]}`),
    definitions([
      ...errors.map((each) => [each.label, measure(each.y[point], data.unit, 4), swatch(each)]),
      ["nodes on", number(curves.on[point])],
      ["separate groups", number(curves.groups[point])],
      ["sent", prefixed(curves.bytes[point], "B")],
      ["energy used", prefixed(curves.joules[point], "J")],
    ]),
    html(
      "p",
      { class: "soft small screen-only" },
      "Click a node to see its links, traffic and battery. Space plays, and the arrow keys step. ",
      "Tab leads to each map and chart, where the arrow keys read values.",
      places?.symbols.includes("held-out place") && " A square is a place that was held out.",
    ),
  ];
}

/** Return the part of a node's panel that changes from frame to frame. */
function nodeNow(node) {
  const [used, charge] = [now(byNode.joules)[node], clamp(now(byNode.charge)[node], 0, 1)];
  const estimate = frames && shownEstimate();
  const hasOwn = frames && estimate.owner !== null;
  const bar = html("b", { style: `width: ${100 * charge}%` });
  return [
    html("h3", {}, `At ${data.times[state.frame]}`),
    definitions([
      ["state", now(byNode.on)[node] ? "on" : html("span", { class: "bad" }, "off")],
      hasOwn && ["own RMSE", measure(estimate.rmse[state.frame], data.unit, 4)],
      ["energy used", prefixed(used, "J", 4)],
      ["battery", Number.isNaN(charge) ? "on the mains" : measure(100 * charge, "%", 4)],
    ]),
    !Number.isNaN(charge) && html("div", { class: "meter battery" }, bar),
  ];
}

function nodeTotals(node) {
  const count = nodes.names.length;
  const isDevice = Number.isFinite(byNode.spreadingFactor?.[node]);
  return [
    html("h3", {}, "Over the whole run"),
    definitions([
      byNode.off[node] && ["off for", byNode.off[node]],
      ["updates", number(byNode.updates[node])],
      ["messages sent", number(byNode.sent[node])],
      ["bytes sent", prefixed(byNode.bytes_sent[node], "B")],
      ["messages received", number(byNode.received[node])],
      isDevice && ["last spreading factor", number(byNode.spreadingFactor[node])],
      isDevice && ["last power", measure(byNode.power[node], "dBm", 3)],
      ...byNode.states.map((name, k) => [
        `energy to ${name}`,
        prefixed(byNode.joulesByState[k * count + node], "J"),
      ]),
      byNode.life[node] && ["battery life", byNode.life[node]],
      byNode.life[node] && [
        "order to run out",
        `${number(byNode.rank[node])} of ${number(byNode.batteries)}`,
      ],
    ]),
  ];
}

function nodeLinks(node, pick) {
  const roundedDown = (percent) => Math.floor(10 * percent + 1e-4) / 10; // so 100% means all
  const delivered = (end) =>
    links.heard[end] ? measure(roundedDown(links.delivery[end]), "%", 3) : "no link";
  const cell = (tag, text) => html(tag, { class: "number" }, text);
  const rows = indices(links.ends.length)
    .filter((end) => links.ends[end] === node)
    .map((end) => {
      const other = links.ends[end ^ 1];
      const name = html(
        "button",
        { class: "link", onclick: () => pick(other) },
        nodes.names[other],
      );
      return html(
        "tr",
        {},
        html("td", {}, name),
        cell("td", delivered(end)),
        cell("td", delivered(end ^ 1)),
      );
    });
  const count = nodes.degree[node];
  const shown = rows.length < count ? `, ${number(rows.length)} in this page` : "";
  const head = html(
    "tr",
    {},
    html("th", {}, "with"),
    cell("th", "delivered to"),
    cell("th", "from"),
  );
  const table = html("table", { id: "links" }, html("thead", {}, head), html("tbody", {}, ...rows));
  return [
    html("h3", {}, `${number(count)} link${count === 1 ? "" : "s"}${shown}`),
    rows.length > 0 && html("div", { class: "scroll" }, table),
    byNode.losses[node] && html("p", { class: "soft small" }, byNode.losses[node]),
  ];
}

/** Return a node's panel. `present` is the element for what `nodeNow` returns. */
function nodePanel(node, present, pick) {
  const where = site ? `${nodes.roles[node]} at ${positionOf(nodes, node)}` : "";
  const lacksOwn = frames && !byNode.mapped.includes(node);
  const title = html(
    "h2",
    {},
    `Node ${nodes.names[node]} `,
    html("span", { class: "soft small" }, where),
  );
  const close = html("button", { onclick: () => pick(null), title: "Escape" }, "Close");
  return [
    html("div", { class: "heading" }, title, close),
    lacksOwn &&
      html("p", { class: "soft small" }, `The estimate shown is the ensemble's. ${data.whyNoMap}`),
    html(
      "div",
      { class: "node" },
      html("div", {}, present, ...nodeTotals(node)),
      html("div", {}, ...nodeLinks(node, pick)),
    ),
  ];
}
