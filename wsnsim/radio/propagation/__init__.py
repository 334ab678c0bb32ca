"""The link budget: path loss, shadowing and walls."""
