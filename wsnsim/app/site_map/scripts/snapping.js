// Where a point lands: on a corner, at a right angle, on an edge, or on the grid.
import { distance, pixelsPerMetre } from "./scene.js";

const REACH = 9; // pixels

const rounded = (value, step) => +(Math.round(value / step) * step).toFixed(6);

/**
 * Return a point that is snapped to any of `corners`, or squared with the `neighbours`, or else on
 * the `grid`, and then on any of the `edges` that is near. Each neighbour is the next corner along the
 * shape, and perhaps the one after that. With no grid, a point has the decimals of a pixel.
 */
export function snap(map, point, { grid = 0, corners = [], edges = [], neighbours = [] } = {}) {
  const pixel = 1 / pixelsPerMetre(map);
  const [step, reach] = [grid || 10 ** Math.round(Math.log10(pixel)), REACH * pixel];
  const near = corners.filter((corner) => distance(corner, point) < reach);
  if (near.length) return near.sort((a, b) => distance(a, point) - distance(b, point))[0];
  for (const [next, beyond] of neighbours) {
    const square = beyond && atRightAngle(point, next, beyond, step);
    if (square && square.gap < reach) return square.point;
  }
  const levels = point.map(
    (value, axis) => neighbours.find(([next]) => Math.abs(next[axis] - value) < reach)?.[0][axis],
  );
  const free = point.map((value, axis) => levels[axis] ?? rounded(value, step));
  const gap = (edge) => distance(onEdge(point, edge), point);
  const [edge] = edges.filter((each) => gap(each) < reach / 1.5).sort((a, b) => gap(a) - gap(b));
  return edge ? onEdge(free, edge, levels.findIndex(Number.isFinite)) : free;
}

/** Return the point of an edge that is nearest, or that is level along the `axis` if any is. */
function onEdge(point, [a, b], axis = -1) {
  const way = b.map((value, k) => value - a[k]);
  const along = (way[0] * (point[0] - a[0]) + way[1] * (point[1] - a[1])) / distance(a, b) ** 2;
  const isAcross = Math.abs(way[axis]) > distance(a, b) / 2;
  const share = Math.min(Math.max(isAcross ? (point[axis] - a[axis]) / way[axis] : along, 0), 1);
  return a.map((value, k) => +(value + (share || 0) * way[k]).toFixed(6));
}

/** Return the nearest point that is square to a slanted edge at its `end`, and how far off it is. */
function atRightAngle(point, end, start, step) {
  if (end[0] === start[0] || end[1] === start[1]) return null;
  const [x, y] = end.map((value, axis) => (value - start[axis]) / distance(end, start));
  const [east, north] = point.map((value, axis) => value - end[axis]);
  const across = rounded(north * x - east * y, step);
  const square = [end[0] - across * y, end[1] + across * x].map((value) => rounded(value, 1e-4));
  return { point: square, gap: Math.abs(east * x + north * y) };
}
