"""`wsnsim scenarios`."""

from wsnsim import api


def scenarios() -> None:
    """List the bundled scenarios."""
    bundled = api.scenarios()
    width = max(map(len, bundled))
    for name, description in bundled.items():
        print(f"{name:{width}}  {description}")
