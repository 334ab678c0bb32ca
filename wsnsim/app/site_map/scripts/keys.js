// What the keyboard does on each kind of map, as its help lists it.
const VIEW = [
  ["+ and −", "Zoom"],
  ["Shift", "Take ten steps at once"],
];

export const KEYS = {
  plain: [["Arrows", "Read the map at a cursor"], ["N and P", "Next and previous node"], ...VIEW],
  nodes: [
    ["N and P", "Pick the next or previous node"],
    ["Arrows", "Move it, or else a cursor"],
    ["Page Up, Page Down", "Raise and lower it"],
    ["K", "Pin it, so that a plan keeps it"],
    ["Delete", "Delete it"],
    ["Enter", "Add a node at the cursor"],
    ["Escape", "Let go of the node, or of the tool"],
    ...VIEW,
  ],
  shapes: [
    ["N and P", "Choose the next or previous shape"],
    ["Arrows", "Move it, or else a cursor"],
    ["D", "Duplicate it"],
    ["Delete", "Delete it, or the last corner drawn"],
    ["Enter", "Put a corner at the cursor; twice to finish"],
    ["A number, Enter", "Draw that many metres toward the cursor"],
    ["Alt", "Do not snap"],
    ["Escape", "Let go of the drawing, tool or shape"],
    ...VIEW,
  ],
};
