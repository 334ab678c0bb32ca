// A map as plotting/html/maps.py serialises it, its colours, and the conversions all layers need.
import { leaflet as L } from "nicegui-leaflet";

const ARRAYS = { f8: Float64Array, f4: Float32Array, u2: Uint16Array, u1: Uint8Array };

function unpack(value) {
  if (!value || typeof value !== "object") return value;
  if (!value.packed) {
    for (const key of Object.keys(value)) value[key] = unpack(value[key]);
    return value;
  }
  const text = atob(value.bytes);
  const bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  return new ARRAYS[value.packed](bytes.buffer);
}

/** Return a scene. Its `stamps` are equal for parts that another scene draws alike. */
export function parse(text) {
  const scene = JSON.parse(text);
  const { site, zones, noMount, raster, ramp } = scene;
  const lines = JSON.stringify([site, zones, noMount, Boolean(raster)]);
  const stamps = { lines, raster: lines + JSON.stringify([raster, ramp]) };
  return { ...unpack(scene), stamps };
}

export const toLatLng = ([x, y]) => L.latLng(y, x);
export const toPoint = ({ lat, lng }) => [lng, lat];
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const pixelsPerMetre = (map) => 2 ** map.getZoom();
export const number = (value) => String(+value.toPrecision(3)).replace("-", "−");
export const metres = (value) => `${+value.toFixed(2)} m`;

/** Return the lines in x, y, x, y, ..., which has NaN after each. */
export function linesOf(packed) {
  const lines = [[]];
  for (let k = 0; k < packed.length; k += 2) {
    if (Number.isNaN(packed[k])) lines.push([]);
    else lines.at(-1).push([packed[k], packed[k + 1]]);
  }
  return lines.filter((line) => line.length);
}

/** Return words at a point. They go in as a text node, since names come from users' files. */
export function label(point, text, kind) {
  const html = Object.assign(document.createElement("span"), { textContent: text });
  const icon = L.divIcon({ html, className: `site-map-label ${kind}`, iconSize: [0, 0] });
  return L.marker(toLatLng(point), { icon, interactive: false, keyboard: false, pane: "labels" });
}

export class Ramp {
  constructor({ colours, low, high, linearWithin, label }) {
    Object.assign(this, { colours, low, high, linearWithin, unit: label });
  }

  /** Beyond `linearWithin` from zero, a scale is logarithmic. */
  warp(value) {
    if (!this.linearWithin) return value;
    const size = Math.abs(value) / this.linearWithin;
    return Math.sign(value) * (size < 1 ? size : 1 + Math.log10(size));
  }

  /** Return how far along the scale a value is, from 0 to 1. */
  share(value) {
    const [start, end] = [this.warp(this.low), this.warp(this.high)];
    return (this.warp(value) - start) / (end - start || 1);
  }

  /** Return a value's red, green and blue. */
  rgb(value) {
    const offset = 3 * Math.min(Math.max(Math.floor(256 * this.share(value)), 0), 255);
    return this.colours.subarray(offset, offset + 3);
  }

  colour(value) {
    return Number.isNaN(value) ? "#9aa1a9" : `rgb(${this.rgb(value).join()})`;
  }

  words(value) {
    return `${number(value)} ${this.unit}`.trim();
  }

  /** Return the marks between the ends of a logarithmic bar, whose colours would mislead without. */
  ticks() {
    if (!this.linearWithin) return [];
    const decades = Math.round(this.warp(this.high));
    const step = Math.ceil(decades / 3);
    const values = [0];
    for (let k = step; k <= decades - step; k += step) values.push(this.high / 10 ** k, -this.high / 10 ** k);
    return values.map((value) => ({ text: number(value), left: `${100 * this.share(value)}%` }));
  }

  /** Return what its colour bar shows, on a map of these `values`. */
  bar(title, values) {
    const beyond = values?.some((value) => value > this.high * 1.0001) ? "≥ " : "";
    const stop = (_, k) => `rgb(${this.colours.subarray(45 * k, 45 * k + 3).join()})`;
    const background = `linear-gradient(90deg, ${Array.from({ length: 18 }, stop)})`;
    const [low, high] = [number(this.low), beyond + this.words(this.high)];
    return { title, background, low, high, ticks: this.ticks() };
  }
}
