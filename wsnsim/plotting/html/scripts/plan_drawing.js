// A plan's map, and the installer's drawing of one height.

const MOST_NAMED = 250;

class PlanView extends MapView {
  /** Return the node at a pixel, or null. Of a mast, it is the one at the drawing's height. */
  pointAt({ x, y }, left, top, reach) {
    const { own } = this.drawn;
    const gap = (k) => Math.hypot(this.left(x[k]) - left, this.top(y[k]) - top);
    return nearest(x.length, (k) => gap(k) + (own?.includes(k) ? 0 : 0.01), reach);
  }
}

class Drawing extends PlanView {
  /** Sources of heat and cold are drawn at every height. */
  shows() {
    return true;
  }

  /** `own` lists the nodes at this height. The others are faint. */
  drawLayers({ own, selected }) {
    const { context, map, box } = this;
    const isOwn = (k) => own.includes(k);
    const mark = (k) => this.drawMark({ symbol: map.nodes.symbols[k], points: map.nodes, k });
    context.save();
    context.beginPath();
    context.rect(box.left - 3, box.top - 3, box.width + 6, box.height + 6);
    context.clip();
    this.drawSite(null, null, true);
    context.restore();
    this.drawRoutes(isOwn, themeColour("accent"), 0.8);
    this.drawPicked(selected);
    context.globalAlpha = 0.25;
    map.nodes.names.forEach((_, k) => isOwn(k) || mark(k));
    context.globalAlpha = 1;
    for (const symbol of ["warm source", "cold source"]) {
      const points = map.markers[symbol];
      points?.x.forEach((_, k) => this.drawMark({ symbol, points, k }));
    }
    own.forEach(mark);
    if (selected !== null) this.drawMark({ symbol: "selected", points: map.nodes, k: selected });
    if (own.length <= MOST_NAMED) drawNames(this, own);
  }
}
