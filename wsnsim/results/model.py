"""A field model, as `calibrate` stores it. All variances are in the unit squared."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, PlainSerializer, PrivateAttr, ValidationError, model_validator

from wsnsim._core.arrays import Floats
from wsnsim._core.dynamics import Component, describe_dynamics
from wsnsim._core.errors import InputError
from wsnsim._core.format import counted, percent, shortened, significant, user_path
from wsnsim._core.settings import NonNegative, Positive, Real, Settings, refuse
from wsnsim._core.units import TemperatureUnit
from wsnsim._core.version import VERSION
from wsnsim.geometry.matern import Matern
from wsnsim.geometry.nodes import Nodes
from wsnsim.results.covariates import Point, StoredCovariate
from wsnsim.results.layers import MapLayers, MapRequest, deviation_scale, temperature_scale
from wsnsim.results.storage.atomic import require_writable, write_all
from wsnsim.results.storage.output import protect
from wsnsim.results.storage.summary import repeats
from wsnsim.results.storage.versions import FORMAT, require_format

MODEL = "model.json"
_BINS = 14
_LEAST_HELP = 0.005
_REMEDY = "name a file that `wsnsim calibrate` wrote"


class Places(Settings):
    """The empirical means and covariance at the places of the pilot deployment's sensors."""

    ids: list[list[int | str]] = Field(min_length=1)
    """Those of the sensors at each place."""
    points: list[Point]
    means: list[Real]
    nuggets: list[NonNegative]
    covariance: list[list[Real]]

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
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
    """How well held-out readings were predicted."""

    rmse: NonNegative
    coverage: float = Field(ge=0, le=1)
    """The share that fell in their 90% intervals."""
    readings: int = Field(ge=1)


class Validation(Settings):
    """The size of the log, and the cross-validation scores. An undefined one is None."""

    sensors: int = Field(ge=1)
    rows: int = Field(ge=1)
    new_place: Score | None = None
    piloted_place: Score | None = None
    blend: float | None = Field(default=None, ge=0, le=1)
    """The shrinkage of the empirical covariance towards the Matérn's, from 0 to 1."""
    without: dict[str, NonNegative] = Field(default_factory=dict)
    """The RMSE at a new place if one covariate is left out, by its name."""
    without_any: NonNegative | None = None
    """The same with no covariate at all."""


class Variogram(Settings):
    """The empirical variogram. Each list has an entry for each bin of distance that has a pair."""

    bin_width: Positive
    pairs: list[int] = Field(min_length=1)
    distances: list[NonNegative]
    semivariances: list[Real]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if not len(self.pairs) == len(self.distances) == len(self.semivariances):
            refuse("pairs", "does not have an entry for each bin")
        return self


class VariogramCloud(NamedTuple):
    """For each pair of sensors, the distance and half the mean squared difference of readings."""

    distances: Floats
    semivariances: Floats

    def to_bins(self) -> Variogram:
        """Return the means in equal bins of distance."""
        width = float(self.distances.max()) * (1 + 1e-9) / _BINS or 1.0
        bins = np.unique(self.distances // width, return_inverse=True)[1]
        pairs = np.bincount(bins)
        distances, semivariances = ((np.bincount(bins, each) / pairs).tolist() for each in self)
        return Variogram(
            bin_width=width, pairs=pairs.tolist(), distances=distances, semivariances=semivariances
        )


class Model(Settings):
    """A model of the field, learnt from a log. `calibrate` and `load_model` return one.

    It prints as the command's report. Its attributes are the keys of its file.

    Attributes
    ----------
    unit : {"degC", "degF", "K"}
        Of the temperatures. Variances are in its square.
    crs : str or None
        The coordinate system of the points, if they are tied to the Earth.
    matern
        The stationary field: `level`, `sd`, `correlation_length` in metres, and `nugget`. With
        heights or walls it has the further numbers that `[prior]` has keys for.
    covariates
        For each one its `name`, the `variance` of its coefficient, and its values.
    rooms
        The rooms that the walls made, each as WKT.
    validation
        The size of the log, and the cross-validated `rmse` and `coverage`.
    places
        The means and the covariance at the sensors' places, or None if they were not learnt.
    dynamics
        The components of the field's change in time. A model of format 1 has None.
    variogram
        The empirical variogram, in bins of distance.

    Methods
    -------
    save(out, *, force=False)
        Writes the model as JSON.

    Examples
    --------
    >>> import pandas as pd, wsnsim
    >>> nodes = pd.DataFrame({"id": [*"abcd"], "x": [0, 10, 20, 30], "y": [0, 5, 0, 5]})
    >>> log = pd.DataFrame({"time": [0, 60], "a": [20, 21], "b": [21, 22], "c": [23, 23.5]})
    >>> model = wsnsim.calibrate(log.assign(d=[24, 25.5]), nodes)
    >>> model.save("my-model.json")
    >>> wsnsim.load_model("my-model.json") == model
    True
    """

    format: int = FORMAT
    version: str = VERSION
    fingerprint: str | None = None
    """Of the files and options that it was learnt from."""
    unit: TemperatureUnit
    crs: str | None = None
    matern: Annotated[Matern, PlainSerializer(lambda it: it.parameters)]
    covariates: list[StoredCovariate] = Field(default_factory=list)
    anchors: list[Point] | None = Field(default=None, min_length=1)
    """The sensors, from which a covariate is kriged to where it is not known."""
    rooms: list[str] = Field(default_factory=list)
    """A polygon for each, as WKT."""
    validation: Validation | None = None
    places: Places | None = None
    dynamics: Annotated[list[Component], Field(max_length=20)] | None = None
    variogram: Variogram | None = None

    _cloud: VariogramCloud | None = PrivateAttr(None)
    _sources: tuple[Path, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _check_geometry(self) -> Self:
        import shapely

        if self.covariates and not self.anchors:
            refuse("anchors", "is missing")
        if len(set(map(len, self.anchors or []))) > 1:
            refuse("anchors", "has points with and without a height")
        if not all(
            isinstance(shapely.from_wkt(it, "ignore"), shapely.Polygon) for it in self.rooms
        ):
            refuse("rooms", "has something that is not a polygon")
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.matern)

    def map_layers(self, request: MapRequest) -> MapLayers:
        """Return the mean or the standard deviation at each learnt place, as plain data."""
        import shapely

        what = request.choose("a model", ("estimate", "uncertainty"), "time", "node")
        if not (places := self.places):
            raise InputError("this model has learnt no places to map; `plot` draws its variogram")
        points, values = np.array(places.points), np.array(places.means)
        title, scale = "Mean at each place", temperature_scale(self.unit, values)
        if what == "uncertainty":
            values = np.sqrt(np.diag(places.covariance) + places.nuggets)
            title, scale = "Deviation at each place", deviation_scale(self.unit, values)
        columns = {"symbol": np.full(len(values), "place"), "value": values}
        table = Nodes(tuple(ids[0] for ids in places.ids), points, values=columns)
        margin = 0.05 * np.ptp(plan := points[:, :2], axis=0).max() or 1.0
        outline = shapely.box(*(plan.min(axis=0) - margin), *(plan.max(axis=0) + margin))
        return MapLayers(scale, title, outline=outline, places=table)

    def to_json(self) -> bytes:
        """Return the contents of the file."""
        optional = "variogram", "covariates", "anchors", "rooms"
        absent = {key for key in optional if not getattr(self, key)}
        absent |= {"dynamics"} if self.dynamics is None else set()
        return f"{self.model_dump_json(indent=1, exclude=absent)}\n".encode()

    def save(self, out: str | Path, *, force: bool = False) -> None:
        """Write the model as JSON. `wsnsim.plot` adds the picture of its variogram.

        Parameters
        ----------
        out : str or Path
            The file. A folder, existing or ending in a slash, means its model.json.
        force : bool
            Replace another model that wsnsim wrote there. No file of yours is ever replaced.
        """
        file = model_file(out)
        prepare_model_file(file, self.fingerprint, self._sources, force=force)
        write_all(file.parent, {file.name: self.to_json()})

    def __repr__(self) -> str:
        matern, unit, validation = self.matern, self.unit, self.validation
        lines = [
            f"Matérn field: level {matern.level:.4g} {unit}, deviation {matern.sd:.3g} {unit}, "
            f"correlation length {significant(matern.correlation_length, 4):,g} m, "
            f"nugget {matern.nugget:.3g} {unit}^2"
        ]
        if matern.vertical_length:
            lines.append(
                f"Heights: correlation length {matern.vertical_length:.3g} m, a gradient of about "
                f"±{matern.gradient_sd:.2g} {unit}/m, and ±{matern.profile_sd:.2g} {unit} around it"
            )
        if self.rooms:
            lines.append(
                f"Walls: {counted(len(self.rooms), 'room')}, between which the correlation is "
                f"multiplied by {matern.across_walls:.2f}"
            )
        if self.places:
            lines.append(f"Learnt the means and covariance of {len(self.places.ids):,} places")
        if self.dynamics is not None:
            lines.append(describe_dynamics(self.dynamics))
        if validation:
            size = f"{counted(validation.sensors, 'sensor')}, {counted(validation.rows, 'row')}"
            scores = {"new": validation.new_place, "piloted": validation.piloted_place}
            lines += [size] + [
                f"Cross-validated at a {name} place: RMSE {score.rmse:.3g} {unit}, and "
                f"{percent(score.coverage, 0)} of readings in their 90% intervals"
                for name, score in scores.items()
                if score
            ]
            lines += _describe_covariates(validation, unit)
        return "\n".join(lines)

    __str__ = __repr__


def _describe_covariates(validation: Validation, unit: str) -> list[str]:
    if not validation.new_place or validation.without_any is None:
        return []
    rmse, errors = validation.new_place.rmse, validation.without
    change = f"the RMSE at a new place from {validation.without_any:.3g} to {rmse:.3g} {unit}"
    if len(errors) == 1:
        return [f"The covariate {next(iter(errors))} changes {change}"]
    lines = [f"The covariates change {change}. Leaving one out gives:"]
    for name in sorted(errors, key=errors.__getitem__, reverse=True):
        growth = errors[name] / rmse - 1 if rmse else 0.0
        verdict = "" if growth >= _LEAST_HELP else ", so the others do as well without it"
        lines.append(f"  without {name}: {errors[name]:.3g} {unit} ({growth:+.1%}){verdict}")
    return lines


def with_origin(model: Model, cloud: VariogramCloud, sources: Iterable[Path]) -> Model:
    """Return a model with its variogram, and its source files, which `save` must not replace.

    Only the bins are stored. The `cloud`, which has every pair, is kept in memory to be drawn.
    """
    model = model.model_copy(update={"variogram": cloud.to_bins()})
    model._cloud, model._sources = cloud, tuple(sources)
    return model


def cloud_of(model: Model) -> VariogramCloud | None:
    """Return the variogram of every pair, which only a model that has just been learnt has."""
    return model._cloud


def prepare_model_file(
    file: Path, fingerprint: str | None, sources: Iterable[Path], *, force: bool
) -> None:
    """Refuse a `file` that cannot be written, or that without `force` holds another model."""
    both = file, variogram_file(file)
    protect(file.parent, [path.name for path in both], list(sources), clearing=False)
    require_writable(file.parent)
    force = force or repeats(file, {"fingerprint": fingerprint})
    for path in both:
        if path.exists() and not force:
            raise InputError(f"{path} holds other work; choose another name, or pass `force`")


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
    keys = set(given) if isinstance(given, dict) else set()
    if "format" in keys and keys & {"version", "matern"}:
        require_format("it", given["format"])
    if not {"format", "matern"} <= keys:
        raise InputError(f"it is not a wsnsim model; {_REMEDY}")
    try:
        return Model.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
    context = fault.get("ctx", {})
    key = ".".join(map(str, [*fault["loc"], context.get("key", "")])).strip(".")
    reason = context.get("reason", f"is wrong ({fault['msg'].lower()})").partition(";")[0]
    if fault["type"] == "unexpected_keyword_argument":
        reason = "is not a known key"
    raise InputError(f"it is damaged: {shortened(key)} {reason}; calibrate again")
