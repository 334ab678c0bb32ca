// Where a point lands: on a corner, at a right angle, or on the grid, in that order.
import { distance, pixelsPerMetre } from "./scene.js";

const REACH = 9; // pixels

const rounded = (value, step) => +(Math.round(value / step) * step).toFixed(6);

/**
 * Return a point that is snapped to any of `corners`, or squared with the `neighbours`, or else on
 * the `grid`. Each neighbour is the next corner along the shape, and perhaps the one after that.
 * With no grid, a point has as many decimals as a pixel warrants.
 */
export function snap(map, point, { grid = 0, corners = [], neighbours = [] } = {}) {
  const pixel = 1 / pixelsPerMetre(map);
  const [step, reach] = [grid || 10 ** Math.round(Math.log10(pixel)), REACH * pixel];
  const near = corners.filter((corner) => distance(corner, point) < reach);
  if (near.length) return near.sort((a, b) => distance(a, point) - distance(b, point))[0];
  for (const [next, beyond] of neighbours) {
    const square = beyond && atRightAngle(point, next, beyond, step);
    if (square && square.gap < reach) return square.point;
  }
  return point.map((value, axis) => {
    const level = neighbours.find(([next]) => Math.abs(next[axis] - value) < reach);
    return level ? level[0][axis] : rounded(value, step);
  });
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
