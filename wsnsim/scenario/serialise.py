"""Python objects in a scenario, turned into the keys and files that can be stored with a run."""

import hashlib
from pathlib import Path

from wsnsim._core.errors import InputError
from wsnsim._core.format import counted
from wsnsim.field.sensing.linear_model import LinearModel
from wsnsim.io.ids import as_ids
from wsnsim.io.npz import pack
from wsnsim.io.text import InputFile
from wsnsim.results.model import MODEL, Model
from wsnsim.scenario.overrides import Table

IN_MEMORY = Path("<memory>")
"""Where the file of a model that was passed as an object is said to be."""


def store_models(table: Table) -> list[InputFile]:
    """Replace models at `sensing.model` and `prior.file` by names of files, and return those."""
    sensing, prior, files = table.get("sensing"), table.get("prior"), []
    if isinstance(sensing, dict) and isinstance(sensing.get("model"), LinearModel):
        files.append(_in_memory("model.npz", pack(sensing["model"].to_arrays())))
        sensing["model"] = str(files[-1].path)
    if isinstance(prior, dict) and isinstance(prior.get("file"), Model):
        files.append(_in_memory(MODEL, prior["file"].to_json()))
        prior["file"] = str(files[-1].path)
    return files


def _in_memory(name: str, content: bytes) -> InputFile:
    folder = IN_MEMORY / hashlib.sha256(content).hexdigest()[:8]
    return InputFile((folder / name).absolute(), content)


def store_graph(table: Table) -> list[str]:
    """Replace a networkx graph at `radio.edges` by its edges, and name the nodes after its own.

    Return a note if that changes their number.
    """
    radio, nodes = table.get("radio"), table.get("nodes", {})
    graph = radio.get("edges") if isinstance(radio, dict) and isinstance(nodes, dict) else None
    if radio is None or graph is None or not hasattr(graph, "is_directed"):
        return []
    ids = dict(zip(graph, as_ids(graph), strict=True))
    if not ids or len(set(ids.values())) < len(ids):
        raise InputError("radio.edges has no nodes, or two whose labels print alike; relabel them")
    radio["edges"] = [[ids[first], ids[second]] for first, second in graph.edges()]
    radio["directed"] = graph.is_directed()
    names = list(ids.values())
    count = nodes.pop("count", len(names))
    if not (isinstance(nodes.get("ids"), list) and {*map(str, nodes["ids"])} == {*map(str, names)}):
        nodes["ids"] = sorted(names) if isinstance(names[0], int) else names
    table["nodes"] = nodes
    note = f"the graph's {counted(len(names), 'node')} take the place of nodes.count"
    return [] if count == len(names) else [note]
