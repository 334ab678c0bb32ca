"""Propagation that was fitted to a survey, with the links that it measured."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from wsnsim._core.arrays import Floats, NodeId
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import counted, percent, shortened
from wsnsim.results.base import Output
from wsnsim.results.storage.csv import to_csv
from wsnsim.results.storage.summary import repeats, to_json
from wsnsim.results.storage.versions import require_format

if TYPE_CHECKING:
    import pandas as pd

SURVEY, LINKS = "survey.json", "links.csv"
FILES = (SURVEY, LINKS, "survey.png")
"""All that `save` and `plot` write."""

_REMEDY = f"name the folder that `wsnsim survey` wrote, or its {SURVEY}"
_Loss = Annotated[float, Field(ge=0, le=200)]
_Deviation = Annotated[float, Field(ge=0, le=20)]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class SurveyedLinks(_Stored):
    """The links of a survey, as columns."""

    nodes: dict[str, tuple[float, float]]
    """Where each stood, in plan view. It is empty unless the links join fixed and named nodes."""
    sender: list[int]
    receiver: list[int]
    """Each is an index among `nodes`."""
    loss: list[float]
    """The dB with which a run gives the link the delivery that was measured."""
    length: list[float]
    delivery: list[float | None]
    rssi: list[float | None]

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        ends, count = self.sender + self.receiver, len(self.length)
        named = {len(self.sender), len(self.receiver), len(self.loss), count * bool(self.nodes)}
        if len(named) > 1 or not count == len(self.delivery) == len(self.rssi):
            raise ValueError("its columns differ in length")
        if ends and not 0 <= min(ends) <= max(ends) < len(self.nodes):
            raise ValueError("a link has an end that is no node")
        return self


class Score(_Stored):
    """How well links were foretold by fits that had not seen them."""

    delivery_rmse: float | None
    baseline_rmse: float | None
    """Of taking the mean delivery for every link."""
    called_good: int
    falsely_good: int
    """The links foretold above 90%, and those of them that deliver under half."""
    rssi_rmse: float | None
    """Among the links that are clear of the weakest RSSI that was reported."""


class Band(_Stored):
    """The links of about one length, as measured and as fitted."""

    length: float
    links: int
    delivery: float | None
    fitted_delivery: float
    fitted_rssi: float


class StoredSurvey(_Stored):
    """The contents of survey.json. The figures have the names of the keys of [radio]."""

    format: int
    version: str
    fingerprint: str
    radio: str
    tx_power: float
    path_loss_1m: _Loss
    path_loss_exponent: float = Field(ge=1, le=10)
    shadowing: _Deviation
    fading: _Deviation
    wall_loss: dict[str, _Loss]
    floor_height: Annotated[float, Field(ge=1)] | None
    floor_loss: _Loss | None
    noise_floor: float | None
    """The one that explains the frames that were lost, if those were counted."""
    outage: float = Field(ge=0, lt=1)
    links: int
    silent_links: int
    held_out: Score | None
    by_length: list[Band] = Field(min_length=1)
    at: list[NodeId]
    """The ids of the nodes in links.csv."""
    measured: SurveyedLinks


@dataclass(frozen=True, eq=False, repr=False)
class Survey(Output):
    """What `survey` returns. It prints as the command's report.

    Give it to a scenario as `radio.survey`, or save it and name its folder there.

    Attributes
    ----------
    summary : dict
        The contents of survey.json, without the links that were measured.
    links : DataFrame or None
        The contents of links.csv: the delivery of each ordered pair of the nodes `at`.

    Methods
    -------
    save(out, *, force=False)
        As for `Result`.

    Examples
    --------
    >>> import pandas as pd, wsnsim
    >>> walk = pd.DataFrame({"distance": [2, 5, 15, 40, 90], "rssi": [-49, -62, -75, -88, -99]})
    >>> round(wsnsim.survey(walk).summary["path_loss_exponent"])
    3
    """

    stored: StoredSurvey
    links: "pd.DataFrame | None" = None

    @property
    def summary(self) -> dict[str, Any]:
        return self.stored.model_dump(exclude={"at", "measured"})

    def to_json(self) -> bytes:
        """Return the contents of survey.json, with the measured links on one line at its end."""
        bulk = self.stored.model_dump_json(include={"at", "measured"})[1:-1]
        return to_json(self.summary).removesuffix(b"\n}\n") + f",\n  {bulk}\n}}\n".encode()

    def _files(self) -> dict[str, bytes]:
        table = {} if self.links is None else {LINKS: to_csv(self.links, index=False)}
        return {SURVEY: self.to_json(), **table}

    def _is_in(self, folder: Path) -> bool:
        return repeats(folder / SURVEY, self.summary)

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        fit, score = self.stored, self.stored.held_out
        yield (
            f"Path loss {fit.path_loss_1m:.1f} dB at 1 m, exponent {fit.path_loss_exponent:.2f}, "
            f"shadowing {fit.shadowing:.1f} dB, fading {fit.fading:.1f} dB"
        )
        for kind, loss in fit.wall_loss.items():
            yield f"Crossing a feature of type {kind} costs {loss:.1f} dB"
        if fit.floor_loss is not None:
            yield f"Crossing a floor costs {fit.floor_loss:.1f} dB"
        if fit.outage >= 0.005:
            yield f"Even the strongest links lose {percent(fit.outage, 0)} of their frames"
        yield (
            f"{counted(fit.links, 'link')} of {fit.radio} at {fit.tx_power:g} dBm, of which "
            f"{fit.silent_links:,} delivered nothing"
        )
        if score and score.delivery_rmse is not None:
            yield (
                f"Held-out RMSE of delivery {score.delivery_rmse:.3f}, against "
                f"{score.baseline_rmse:.3f} for one mean; of {counted(score.called_good, 'link')} "
                f"foretold above 90%, {score.falsely_good:,} deliver under half"
            )
        if score and score.rssi_rmse is not None:
            yield f"Held-out RMSE of RSSI {score.rssi_rmse:.1f} dB"


@lru_cache(maxsize=1)  # a plan builds its radio many times
def parse_survey(content: bytes) -> StoredSurvey:
    """Return the survey in a file's `content`. Errors leave it to the caller to name the file."""
    try:
        given = json.loads(content)
    except (ValueError, RecursionError):
        raise InputError(f"it is damaged, or is not JSON; {_REMEDY}") from None
    if not isinstance(given, dict) or not {"format", "measured"} <= given.keys():
        raise InputError(f"it is not a fitted survey; {_REMEDY}")
    require_format("it", given["format"])
    try:
        return StoredSurvey.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
    key = shortened(".".join(map(str, fault["loc"])))
    raise InputError(
        f"it is damaged: {key} is wrong ({fault['msg'].lower()}); fit the survey again"
    )


def read_survey(path: Path) -> Survey:
    """Read the survey in a folder, or in a file with its links.csv beside it."""
    import pandas as pd

    file = path / SURVEY if path.is_dir() else path
    try:
        with error_context(str(file)):
            stored = parse_survey(file.read_bytes())
        if not stored.at or not (table := file.with_name(LINKS)).is_file():
            return Survey(stored)
        delivery = pd.read_csv(table, usecols=["delivery"], dtype=float).delivery.to_numpy()
        return Survey(stored, pair_table(stored.at, delivery))
    except InputError:
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or f"{LINKS} was edited"
        raise InputError(f"the survey in {path} cannot be read ({reason}); {_REMEDY}") from None


def pair_table(ids: Sequence[NodeId], delivery: Floats) -> "pd.DataFrame":
    """Return the table of links.csv, which has each ordered pair of `ids`, sender by sender."""
    import pandas as pd

    pairs = pd.DataFrame(permutations(ids, 2), columns=["sender", "receiver"])
    return pairs.assign(delivery=delivery)
