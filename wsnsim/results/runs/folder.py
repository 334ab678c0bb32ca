"""The names of the files in a run's folder. Plans and sweeps use some of them too."""

DATA = "result.nc"
SCENARIO = "scenario.toml"
TRACE = "trace.csv"
CAPTURE = "frames.pcap"
ANIMATION = "convergence.gif"
MAP_ANIMATION = "map.gif"
REPORT = "report.html"
INPUTS = "inputs"
FIGURE_FORMATS = ("png", "pdf", "svg")
LAYERS_PICTURE = "layers.png"


def run_pictures(*, has_heights: bool, has_limits: bool) -> list[str]:
    """Return a run's figures and page. The slowest come first, so that two cores end together."""
    always = ["overview.png", "network.png", "snapshots.png", REPORT]
    return always + [LAYERS_PICTURE] * has_heights + ["excursions.png"] * has_limits
