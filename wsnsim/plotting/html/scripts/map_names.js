// Finds room on a map for the names of its nodes. A box is [left, top, right, bottom], in pixels.

const NAME_FONT = "bold 11px system-ui, sans-serif";
const NAME_HEIGHT = 12;
const LONGEST_LABEL = 120;
const NODE_RADIUS = 6;
/** How far from its node a name may go. Beyond the first, a line leads to it. */
const NAME_DISTANCES = [7, 16, 28, 42, 58];
const NAME_SIDES = [[1, -1], [1, 1], [-1, -1], [-1, 1], [1, 0], [-1, 0], [0, -1], [0, 1]];

const overlaps = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
const isWithin = (a, b) => a[0] >= b[0] && a[1] >= b[1] && a[2] <= b[2] && a[3] <= b[3];
const boxAround = ([x, y], across = NODE_RADIUS, down = NODE_RADIUS) => [
  x - across,
  y - down,
  x + across,
  y + down,
];

/**
 * Return {text, box, from} for each name that finds a place in the box `room`, clear of all `taken`.
 * Each of `wanted` is {at, texts}: a pixel, and [text, width] from the best text to the shortest.
 */
function placeNames(wanted, taken, room) {
  const isFree = (box) =>
    isWithin(box, room) && !taken.some((other) => overlaps(box, other));
  const place = ({ at, texts }, distance) => {
    for (const [text, width] of texts) {
      const [across, down] = [width / 2 + 1, NAME_HEIGHT / 2];
      for (const [east, south] of NAME_SIDES) {
        const up = east && distance === NAME_DISTANCES[0] ? 2 : distance;
        const centre = [at[0] + east * (distance + across), at[1] + south * (up + down)];
        const box = boxAround(centre, across, down);
        if (isFree(box)) return { text, box, from: distance > NAME_DISTANCES[0] && at };
      }
    }
    return null;
  };
  // Every name tries the places beside its node before any goes further off.
  const placed = wanted.map(() => null);
  for (const distance of NAME_DISTANCES) {
    wanted.forEach((each, k) => {
      if (!placed[k] && (placed[k] = place(each, distance))) taken.push(placed[k].box);
    });
  }
  return placed.filter(Boolean);
}

/** Write the names of `some` of a view's nodes, or else their ids, where they cover nothing. */
function drawNames(view, some) {
  const { context, map, box } = view;
  const pixel = (points, k) => [view.left(points.x[k]), view.top(points.y[k])];
  const width = (text) => Math.min(context.measureText(text).width, LONGEST_LABEL);
  context.font = NAME_FONT;
  const key = `${view.width} ${some}`;
  if (view.names?.key !== key) {
    const wanted = some.map((k) => {
      const texts = [map.nodes.names[k], map.nodes.ids?.[k]].filter(Boolean);
      return { at: pixel(map.nodes, k), texts: texts.map((text) => [text, width(text)]) };
    });
    const sources = ["warm source", "cold source"].map((symbol) => map.markers[symbol]);
    const taken = [
      ...wanted.map(({ at }) => boxAround(at)),
      ...sources.flatMap((each) => indices(each?.x.length ?? 0).map((k) => boxAround(pixel(each, k)))),
      ...view.labelBoxes,
    ];
    const room = [box.left - 4, 0, view.width, box.top + box.height + 5]; // clear of the ticks
    view.names = { key, placed: placeNames(wanted, taken, room) };
  }
  const { placed } = view.names;
  for (const { box: [left, top, right, bottom], from } of placed.filter((each) => each.from)) {
    Object.assign(context, { strokeStyle: themeColour("ink"), lineWidth: 0.7 });
    context.beginPath();
    context.moveTo(...from);
    context.lineTo(clamp(from[0], left, right), clamp(from[1], top, bottom));
    context.stroke();
  }
  for (const { text, box } of placed) view.write(text, box[0] + 1, box[3] - 2, "left");
  view.unnamed = some.length - placed.length;
}
