"""Small scenarios and probing protocols that the tests share."""

import csv
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

import wsnsim

SMALL = {
    "duration": 20.0,
    "site": {"width": 4.0, "height": 3.0, "cell": 1.0},
    "nodes": {"count": 8, "connected": True},
    "radio": {"range": 2.0},
    "protocol": {"step": 0.01, "penalty": 2.0},
    "record": {"every": 1.0, "frames": 5},
}
LOCK_STEP = {"timing.processing": 1.0, "timing.stagger": False}


def run(overrides=None, out=None, base=SMALL, **options):
    """Run the small scenario, by default without pictures. A table replaces a whole section."""
    if isinstance(base, dict) and overrides:
        base = base | {key: table for key, table in overrides.items() if "." not in key}
        overrides = {key: value for key, value in overrides.items() if "." in key}
    return wsnsim.run(base, out, overrides=overrides, **{"plots": False, **options})


def run_quietly(*arguments, **options):
    """Run a scenario whose warnings are expected, and beside the point."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wsnsim.WsnsimWarning)
        return run(*arguments, **options)


def at(points, reach, **keys):
    """Return a scenario with nodes at `points`, a mapping of id to (x, y), in a fitted site."""
    Path("nodes.txt").write_text("".join(f"{name},{x},{y}\n" for name, (x, y) in points.items()))
    return {"duration": 3.0, "nodes": {"file": "nodes.txt"}, "radio": {"range": reach}, **keys}


class Idle(wsnsim.Protocol):
    def estimate(self):
        return self.node.facts.guess


def readings_of(overrides, base=SMALL):
    """Return the time and reading of each update, by node id, from a run that only reads."""
    taken = defaultdict(list)

    class Reader(Idle):
        def update(self):
            taken[self.node.id].append((self.node.now, self.node.sensor.read()))

    kept = {key: value for key, value in overrides.items() if not key.startswith("protocol.")}
    run_quietly(kept | {"protocol.kind": Reader, "record.trace": False}, base=base)
    return taken


def random_model(rows=(4, 7, 3, 5), terms=3, seed=0, fixed=False, **changes):
    """Return the arguments of a LinearModel in which every node differs."""
    random = np.random.default_rng(seed)
    designs = [random.normal(0.3, 1, (count, terms)) for count in rows]
    truth = random.uniform(1, 4, terms)
    arguments = {
        "designs": designs,
        "truth": truth,
        "noise": random.uniform(0.5, 1.5, len(rows)),
        "common": [random.normal(0, 0.8, count) for count in rows],
    }
    if fixed:
        arguments["responses"] = [x @ truth + random.normal(0, 1, len(x)) for x in designs]
    return arguments | changes


def linear(arguments, **sections):
    """Return a lock-step scenario for a model, on a path through its nodes."""
    count = len(arguments["designs"])
    return {
        "duration": 30,
        "sensing": {"model": wsnsim.LinearModel(**arguments)},
        "timing": {"processing": 1, "stagger": False},
        "radio": {"edges": [[k, k + 1] for k in range(count - 1)]},
        "protocol": {"step": 0.03, "penalty": 20.0, "start": 0},
        "record": {"every": 1, "frames": 2},
        **sections,
    }


def flat(grids):
    """Turn grids, shape (..., y, x), of a rectangular site into maps."""
    values = np.asarray(grids)
    return values.reshape(*values.shape[:-2], -1)


def distances(result):
    """Return the distances from each node to each cell, and to each node."""
    data = result.data
    nodes = np.column_stack([data.node_x, data.node_y])
    cells = np.array([(x, y) for y in data.y.values for x in data.x.values])
    return tuple(np.linalg.norm(nodes[:, None] - others, axis=2) for others in (cells, nodes))


def trace_of(folder):
    with Path(folder, "trace.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def points_of(result, name="node"):
    """Return the positions of the nodes, places or probes, or the centres of all the "cell"s."""
    data = result.data
    if name == "cell":
        return np.array([(x, y) for y in data.y.values for x in data.x.values])
    return np.column_stack([data[f"{name}_x"], data[f"{name}_y"]])
