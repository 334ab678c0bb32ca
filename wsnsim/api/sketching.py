"""A scenario as shapes and nodes, for a front end that draws and edits them."""

from wsnsim.geometry.nodes import PINNED, Nodes
from wsnsim.workflows.sketching.nodes import (
    ROLES,
    add_node,
    adopt_plan,
    change_node,
    is_base,
    read_nodes,
    remove_node,
    require_on_site,
    store_nodes,
    with_a_base,
)
from wsnsim.workflows.sketching.preview import Outlook, Preview, with_symbols
from wsnsim.workflows.sketching.shape_keys import store_shapes
from wsnsim.workflows.sketching.shapes import (
    Paths,
    Shape,
    fixed_mounts,
    is_warm,
    new_shape,
    read_shapes,
)
from wsnsim.workflows.sketching.sketch import EDITED, Edit, Sketch

__all__ = [
    "EDITED",
    "PINNED",
    "ROLES",
    "Edit",
    "Nodes",
    "Outlook",
    "Paths",
    "Preview",
    "Shape",
    "Sketch",
    "add_node",
    "adopt_plan",
    "change_node",
    "fixed_mounts",
    "is_base",
    "is_warm",
    "new_shape",
    "read_nodes",
    "read_shapes",
    "remove_node",
    "require_on_site",
    "store_nodes",
    "store_shapes",
    "with_a_base",
    "with_symbols",
]
