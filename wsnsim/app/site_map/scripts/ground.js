// All that lies under the nodes: a picture of the floor, the raster, and the site's own lines.
import { leaflet as L } from "nicegui-leaflet";

import { label, linesOf, toLatLng } from "./scene.js";

const RASTER_PIXELS = 1200;

const canvas = (width, height) => Object.assign(document.createElement("canvas"), { width, height });
const boundsOf = ([west, south, east, north]) => L.latLngBounds([south, west], [north, east]);

export class Ground {
  /** A raster that `isSmooth` is blended between its cells. */
  constructor(map, isSmooth) {
    Object.assign(this, { map, isSmooth });
    this.lines = L.layerGroup().addTo(map);
    this.canvas = canvas(1, 1);
    // Leaflet lays any element over the map in this way, so a new raster needs no image to load.
    this.raster = L.svgOverlay(this.canvas, boundsOf([0, 0, 1, 1]), { pane: "raster" }).addTo(map);
  }

  /** The bounds of the site and its picture. A graph lies within 1 of the origin. */
  get bounds() {
    const bounds = boundsOf(this.scene?.site?.bounds ?? [-1, -1, 1, 1]);
    // A node that an edit of the outline has left outside must stay within reach.
    if (this.isSmooth) this.scene?.nodes.x?.forEach((x, k) => bounds.extend([this.scene.nodes.y[k], x]));
    return this.picture ? bounds.extend(this.picture.getBounds()) : bounds;
  }

  showPicture(backdrop) {
    this.picture?.remove();
    const options = { pane: "picture", alt: "The picture of the floor plan" };
    this.picture = backdrop && L.imageOverlay(backdrop.url, boundsOf(backdrop.bounds), options);
    this.picture?.addTo(this.map);
  }

  show(scene, layer) {
    const [before, isSameLayer] = [this.scene?.stamps, layer === this.layer];
    Object.assign(this, { scene, layer });
    this.canvas.hidden = !scene.raster;
    if (scene.raster && !(isSameLayer && scene.stamps.raster === before.raster)) this.paint();
    if (scene.stamps.lines === before?.lines) return;
    this.lines.clearLayers();
    if (scene.site) this.drawLines(scene);
  }

  /** Return the raster's value at a point, or NaN. */
  valueAt([x, y]) {
    const { raster, site } = this.scene;
    if (!raster) return NaN;
    const [column, row] = [x, y].map((at, k) => Math.floor((at - site.corner[k]) / site.block));
    if (!(column in site.x && row in site.y)) return NaN;
    return raster[(this.layer * site.y.length + row) * site.x.length + column];
  }

  paint() {
    const { site, raster, ramp } = this.scene;
    const cells = new ImageData(site.x.length, site.y.length);
    const size = cells.width * cells.height;
    raster.subarray(this.layer * size, (this.layer + 1) * size).forEach((value, k) => {
      if (Number.isNaN(value)) return;
      cells.data.set(ramp.rgb(value), 4 * k);
      cells.data[4 * k + 3] = 255;
    });
    const bitmap = canvas(cells.width, cells.height);
    bitmap.getContext("2d").putImageData(cells, 0, 0);

    const [west, south, east, north] = site.bounds;
    const scale = RASTER_PIXELS / Math.max(east - west, north - south);
    this.canvas.width = Math.ceil(scale * (east - west));
    this.canvas.height = Math.ceil(scale * (north - south));
    // A canvas has too few digits for the coordinates of a projection, so they are shifted first.
    const shifted = ([x, y]) => [x - west, y - north];
    const context = this.canvas.getContext("2d");
    context.scale(this.canvas.width / (east - west), -this.canvas.height / (north - south));
    for (const ring of linesOf(site.outline)) {
      ring.forEach((corner, k) => context[k ? "lineTo" : "moveTo"](...shifted(corner)));
    }
    context.clip("evenodd");
    const sides = [cells.width * site.block, cells.height * site.block];
    // The plain cells go under the blend, which fades out beside those that have no value.
    for (const isBlended of this.isSmooth ? [false, true] : [false]) {
      context.imageSmoothingEnabled = isBlended;
      context.drawImage(bitmap, ...shifted(site.corner), ...sides);
    }
    this.raster.setBounds(boundsOf(site.bounds));
  }

  drawLines({ site, raster, zones, noMount }) {
    const draw = (packed, className, kind = L.polyline) => {
      const lines = linesOf(packed).map((line) => line.map(toLatLng));
      if (lines.length) kind(lines, { className, interactive: false }).addTo(this.lines);
    };
    draw(site.outline, "edge", L.polygon);
    draw(noMount, "barred", L.polygon);
    draw(zones, "zone", L.polygon);
    draw(site.walls, raster ? "wall on-raster" : "wall");
    draw(site.mounts, "mount");
    draw(site.doors, "door");
    site.posts.x.forEach((x, k) => {
      const options = { radius: 1, className: "mount", interactive: false };
      L.circleMarker([site.posts.y[k], x], options).addTo(this.lines);
    });
    for (const [text, ...point] of site.labels) label(point, text, "place").addTo(this.lines);
  }
}
