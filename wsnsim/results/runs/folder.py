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
