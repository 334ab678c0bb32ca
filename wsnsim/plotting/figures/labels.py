"""The names that a map writes beside its nodes, and where they cover the least."""

from collections.abc import Iterator

import numpy as np

from wsnsim._core.arrays import Floats
from wsnsim._core.format import shortened
from wsnsim.geometry.nodes import Nodes

SIZE = 7
"""Of the letters, in points."""
STEP = (4, 3)
"""From a node to its label, in points."""
LONGEST_NAME = 24
_LONGEST_ID = 16
_GAP, _WIDTH_OF_A_LETTER = 4, 0.6 * SIZE
_CORNERS = [[(1, up), (1, -up), (-1, up), (-1, -up)] for up in (1, 4)]
"""Those beside a node, and those a line further off."""


def label_nodes(nodes: Nodes, spots: Floats, page: Floats) -> Iterator[tuple[str, tuple[int, int]]]:
    """Yield each node's label, and its corner in steps along x and y.

    `spots` are the nodes and `page` is the size of the map, in points. Where a name has no room,
    the label is the id. Any column `note` follows in brackets.
    """
    taken = np.hstack([spots - _GAP, spots + _GAP])
    notes = nodes.values.get("note", [""] * len(nodes))
    ids = _shorten([*map(str, nodes.ids)], _LONGEST_ID)
    names = _shorten(nodes.labels, LONGEST_NAME) if nodes.names else ids
    for spot, name, id_, note in zip(spots, names, ids, notes, strict=True):
        texts = [text + f" ({note})" * bool(note) for text in (name, id_)]
        options = [(text, corner) for corners in _CORNERS for text in texts for corner in corners]
        boxes = np.array([_box(spot, *option) for option in options])
        outside = _overlap(boxes, boxes).diagonal() - _overlap(boxes, np.r_[0, 0, page][None])[:, 0]
        best = int((_overlap(boxes, taken).sum(axis=1) + outside / 2).round().argmin())
        taken = np.vstack([taken, boxes[best]])
        yield options[best]


def _shorten(texts: list[str], width: int) -> list[str]:
    """Shorten at the end that tells texts apart less. Addresses differ at their last."""
    heads = [shortened(text, width) for text in texts]
    tails = [shortened(text[::-1], width)[::-1] for text in texts]
    return max(heads, tails, key=lambda labels: len(set(labels)))


def _box(spot: Floats, text: str, corner: tuple[int, int]) -> Floats:
    near = spot + np.multiply(corner, STEP) + (0, np.sign(corner[1]))  # clear of its own node
    far = near + np.multiply(np.sign(corner), (len(text) * _WIDTH_OF_A_LETTER, SIZE))
    return np.r_[np.minimum(near, far), np.maximum(near, far)]


def _overlap(first: Floats, second: Floats) -> Floats:
    """Return the area that each of the `first` boxes shares with each of the `second`."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    return (np.minimum(first[:, None, 2:], second[:, 2:]) - low).clip(0).prod(axis=2)
