"""The sizes past which input is refused. The scenario reference lists them for users."""

from wsnsim._core.errors import InputError

NODES = 1_000_000
CELLS = 4_000_000
LATTICE = 50_000_000
"""Cells of the padded lattice on which a GMRF is drawn."""
LINKS = 20_000_000
RECORDS = 1_000_000
FRAMES = 5_000
SOURCES = 1_000
TOPICS = 4_096
FAULTS = 1_000_000
"""Expected random failures, and apart from them bursts."""
KEYFRAMES = 10_000_000
"""Steps of a made-up field that moves."""
UPDATES = 10_000_000_000
TERMS = 1_000
DESIGN_VALUES = 10_000_000
"""In the design matrices of all nodes together."""
MODES = 4_000
"""Nodes × terms in one block of the exact moments."""
MODE_RECORDS = 20_000_000
MOMENT_WORK = 500_000_000_000
"""Blocks × modes² × (modes + records + 1,000)."""
THERMOMETERS = 5_000
"""Kriging holds a matrix of their square."""
LOG_SENSORS = 50_000
PLANNED_NODES = 1_000
"""In a plan: new sensors, relays and existing nodes together."""
CANDIDATES = 10_000
EFFORT = 1_000
RUNS = 100_000
"""In a sweep."""
CASES = 10_000
RASTER_VALUES = 50_000_000
LOG_VALUES = 100_000_000
TABLE_LETTERS = 100_000_000
"""In a table other than a log."""
TEXT_BYTES = 500_000_000
"""The size of any file that a user brings, packed or unpacked."""


def require_at_most(limit: float, amount: float, cause: str, what: str, remedy: str) -> None:
    """Refuse an `amount` of `what` that is past its `limit`."""
    if amount > limit:
        shown = f"{amount:,.0f}" if amount < 1e15 else f"{amount:.1e}"
        raise InputError(f"{cause} gives {shown} {what}, and the limit is {limit:,.0f}; {remedy}")
