// The links between a map's nodes, coloured by their margins or their delivery if it has those.
import { leaflet as L } from "nicegui-leaflet";

import { label, toPoint } from "./scene.js";

const MOST_MARGINS = 4; // of the picked node's links, the best that are drawn beside its routes

const pairsOf = (ends) =>
  Array.from({ length: ends.length / 2 }, (_, k) => [ends[2 * k], ends[2 * k + 1]]);
const keyOf = ([a, b]) => `${Math.min(a, b)} ${Math.max(a, b)}`;

export class Links {
  constructor(map) {
    this.renderer = L.canvas({ pane: "links" });
    this.group = L.layerGroup().addTo(map);
  }

  /** Draw links between nodes that are at `ends`. Those of the row `picked` stand out. */
  show({ links, spares, raster, ramp, margins }, ends, picked) {
    this.ends = ends;
    this.group.clearLayers();
    const [pairs, plain] = [pairsOf(links.ends), raster ? "#fffb" : "#888b"];
    const thin = Math.max(0.3, Math.min(1.2, Math.sqrt(300 / (pairs.length || 1))));
    this.draw(pairsOf(spares), plain, thin, { dashArray: [2, 4] });
    if (margins) return this.drawMargins(pairs, margins, picked);
    if (links.delivery && !raster) {
      pairs.forEach((pair, k) => {
        const worse = Math.min(...links.delivery.subarray(2 * k, 2 * k + 2));
        this.draw([pair], ramp.colour(worse), 1.5 * thin);
      });
    } else this.draw(pairs, plain, thin);
    for (const pair of pairs) if (pair.includes(picked)) this.drawBold(pair, "#fff");
  }

  drawMargins(routes, { ends, values, ramp }, picked) {
    const used = new Set(routes.map(keyOf));
    const links = pairsOf(ends).map((pair, k) => ({
      pair,
      margin: values[k],
      colour: Number.isNaN(values[k]) ? "#fff" : ramp.colour(values[k]),
      isRoute: used.has(keyOf(pair)),
    }));
    this.draw(routes, "#1119", 3);
    const weakLast = links.filter(({ isRoute }) => isRoute).sort((a, b) => b.margin - a.margin);
    for (const { pair, colour } of weakLast) this.draw([pair], colour, 1.5);
    const own = links.filter(({ pair }) => pair.includes(picked));
    own.sort((a, b) => b.margin - a.margin);
    const shown = own.filter(({ isRoute }, rank) => isRoute || rank < MOST_MARGINS);
    for (const { pair, margin, colour } of shown) {
      this.drawBold(pair, colour);
      const [near, far] = [picked, pair[0] + pair[1] - picked].map((k) => toPoint(this.ends[k]));
      const at = near.map((value, axis) => 0.38 * value + 0.62 * far[axis]);
      if (!Number.isNaN(margin)) label(at, `${Math.round(margin)} dB`, "margin").addTo(this.group);
    }
  }

  /** Draw a link with a dark edge, which stands out on any colour. */
  drawBold(pair, colour) {
    this.draw([pair], "#111", 5);
    this.draw([pair], colour, 3);
  }

  draw(pairs, color, weight, style) {
    const lines = pairs.map((pair) => pair.map((row) => this.ends[row]));
    const options = { renderer: this.renderer, interactive: false, color, weight, ...style };
    L.polyline(lines, options).addTo(this.group);
  }
}
