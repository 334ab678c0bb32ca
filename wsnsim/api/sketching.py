"""A scenario as shapes and nodes, for a front end that draws and edits them."""

from wsnsim.geometry.nodes import PINNED, Nodes
from wsnsim.workflows.sketching.nodes import (
    ROLES,
    add_node,
    adopt_plan,
    change_node,
    is_base,
    onto_site,
    read_nodes,
    remove_nodes,
    require_on_site,
    store_nodes,
    with_a_base,
)
from wsnsim.workflows.sketching.preview import LayoutScore, Preview, with_symbols
from wsnsim.workflows.sketching.shape_keys import store_shapes
from wsnsim.workflows.sketching.shapes import (
    WALL_TYPES,
    Paths,
    Shape,
    copy_shape,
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
    "WALL_TYPES",
    "Edit",
    "LayoutScore",
    "Nodes",
    "Paths",
    "Preview",
    "Shape",
    "Sketch",
    "add_node",
    "adopt_plan",
    "change_node",
    "copy_shape",
    "fixed_mounts",
    "is_base",
    "is_warm",
    "new_shape",
    "onto_site",
    "read_nodes",
    "read_shapes",
    "remove_nodes",
    "require_on_site",
    "store_nodes",
    "store_shapes",
    "with_a_base",
    "with_symbols",
]
