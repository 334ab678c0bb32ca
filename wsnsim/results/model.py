"""A field model, as `calibrate` stores it. All variances are in the unit squared."""

import json
import os
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from wsnsim._core.arrays import Floats
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, shortened
from wsnsim._core.paths import user_path
from wsnsim._core.settings import NonNegative, Positive, Real, Settings, refuse
from wsnsim._core.version import VERSION
from wsnsim.results.storage.versions import FORMAT, require_format

MODEL = "model.json"
_REMEDY = "name a file that `wsnsim calibrate` wrote"


class Stationary(Settings):
    """The Matérn field, which is the same everywhere."""

    level: Real
    sd: Positive
    correlation_length: Positive
    nugget: NonNegative


class Places(Settings):
    """What was learnt at the pilot's places."""

    ids: list[list[int | str]] = Field(min_length=1)
    """Those of the sensors at each place."""
    points: list[Annotated[list[Real], Field(min_length=2, max_length=2)]]
    means: list[Real]
    nuggets: list[NonNegative]
    covariance: list[list[Real]]

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        count = len(self.ids)
        for key in ("points", "means", "nuggets", "covariance"):
            if len(getattr(self, key)) != count:
                refuse(key, f"does not have an entry for each of {counted(count, 'place')}")
        if any(len(row) != count for row in self.covariance):
            refuse("covariance", "is not square")
        if len(set(map(tuple, self.points))) < count:
            refuse("points", "has a point twice")
        matrix = np.array(self.covariance)
        rounding = 1e-9 * np.abs(matrix).max()
        if np.abs(matrix - matrix.T).max() > rounding:
            refuse("covariance", "is not symmetric")
        if np.linalg.eigvalsh(matrix)[0] < -rounding:
            refuse("covariance", "is not positive semi-definite")
        return self


class Score(Settings):
    """How well readings were predicted that had been kept out of the learning."""

    rmse: NonNegative
    coverage: float = Field(ge=0, le=1)
    """The share that fell in their 90% intervals."""
    readings: int = Field(ge=1)


class Validation(Settings):
    """The pilot's size, and the scores. One that could not be had is None."""

    sensors: int = Field(ge=1)
    rows: int = Field(ge=1)
    new_place: Score | None = None
    piloted_place: Score | None = None
    blend: float | None = Field(default=None, ge=0, le=1)
    """The Matérn's share in the covariance among the places."""


class Model(Settings):
    """What `calibrate` returns: the contents of its file. It prints as the command's report."""

    format: int = FORMAT
    version: str = VERSION
    fingerprint: str | None = None
    """Of the files and options that it was learnt from."""
    unit: Literal["degC", "degF", "K"]
    crs: str | None = None
    """The frame of the points, if it is tied to the Earth."""
    matern: Stationary
    validation: Validation | None = None
    places: Places | None = None

    def to_json(self) -> bytes:
        """Return the contents of the file."""
        return f"{self.model_dump_json(indent=1)}\n".encode()

    def __repr__(self) -> str:
        matern, unit, checked = self.matern, self.unit, self.validation
        lines = [
            f"Matérn field: level {matern.level:.4g} {unit}, deviation {matern.sd:.3g} {unit}, "
            f"correlation length {matern.correlation_length:.4g} m, "
            f"nugget {matern.nugget:.3g} {unit}^2"
        ]
        if self.places:
            lines.append(f"Learnt the means and covariance of {len(self.places.ids):,} places")
        if checked:
            lines.insert(0, f"{counted(checked.sensors, 'sensor')}, {counted(checked.rows, 'row')}")
            lines += [
                f"Cross-validated at a {name} place: RMSE {score.rmse:.3g} {unit}, and "
                f"{score.coverage:.0%} of readings in their 90% intervals"
                for name, score in (("new", checked.new_place), ("piloted", checked.piloted_place))
                if score
            ]
        return "\n".join(lines)

    __str__ = __repr__


class Variogram(NamedTuple):
    """For each pair of sensors, the distance and half the mean squared difference of readings."""

    distances: Floats
    semivariances: Floats
    curve: tuple[Floats, Floats]
    """The same two, by the model."""


def model_file(name: str | Path) -> Path:
    """Return the file that `name` means. A folder, as a last slash marks one, holds model.json."""
    path = user_path(name)
    return path / MODEL if str(name).endswith(("/", os.sep)) or path.is_dir() else path


def variogram_file(model: Path) -> Path:
    """Return where the variogram of the model in a file goes."""
    return model.with_name(f"{model.stem}-variogram.png")


def parse_model(content: bytes) -> Model:
    """Return the model in a file's `content`. Errors leave it to the caller to name the file."""
    try:
        given = json.loads(content)
    except (ValueError, RecursionError):
        raise InputError(f"it is damaged, or is not JSON; {_REMEDY}") from None
    if not isinstance(given, dict) or not {"format", "matern"} <= given.keys():
        later = isinstance(given, dict) and given.get("format", FORMAT) not in range(1, FORMAT + 1)
        if not (later and "version" in given):
            raise InputError(f"it is not a wsnsim model; {_REMEDY}")
    require_format("it", given["format"])
    try:
        return Model.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
    context = fault.get("ctx", {})
    key = ".".join(map(str, [*fault["loc"], context.get("key", "")])).strip(".")
    reason = context.get("reason", f"is wrong ({fault['msg'].lower()})").partition(";")[0]
    raise InputError(f"it is damaged: {shortened(key)} {reason}; calibrate again")
