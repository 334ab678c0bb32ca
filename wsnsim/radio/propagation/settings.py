"""The keys that all radios with path loss share, and the `Propagation` that they stand for."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_validator

from wsnsim._core.clock import Period, to_ticks
from wsnsim._core.errors import InputError, error_context
from wsnsim._core.format import as_typed, listed
from wsnsim._core.settings import ByNode, per_node, setting
from wsnsim._core.streams import Purpose, stream
from wsnsim.radio.base import RadioInputs, RadioSettings
from wsnsim.radio.propagation.environments import ENVIRONMENTS, PLAIN, Environment
from wsnsim.radio.propagation.fading import Fading
from wsnsim.radio.propagation.path_loss import Propagation
from wsnsim.radio.propagation.surveyed import MeasuredLosses
from wsnsim.radio.propagation.walls import Walls
from wsnsim.results.survey import StoredSurvey, parse_survey

CUT_OFF_BELOW_NOISE = 20.0
"""dB under the noise floor at which, by default, a signal is left out even as interference."""
MAX_DBM = 100
WALL_LOSS = 5.0
"""The dB for a wall of which nothing is known."""
PATH_LOSS_KEYS = "path_loss_1m", "path_loss_exponent", "shadowing"
"""To give any of these is to state the propagation."""

Dbm = Annotated[float, Field(ge=-200, le=MAX_DBM)]
_EnvironmentName: Any = Literal[*ENVIRONMENTS]
_Loss = Annotated[float, Field(ge=0, le=200)]


class LinkBudgetSettings(RadioSettings):
    """The keys of every radio whose links follow from path loss."""

    by_node: ClassVar[Mapping[str, Purpose]] = {"tx_power": Purpose.POWERS}
    file_keys: ClassVar[tuple[str, ...]] = ("walls", "survey")
    default_environment: ClassVar[str] = "obstructed"
    """What is assumed of a site about which the scenario says nothing."""
    default_wall_loss: ClassVar[float] = WALL_LOSS

    tx_power: Annotated[ByNode, per_node(Dbm)] = setting(
        "Transmit power", "The power with which a node sends.", 0.0, unit="dBm", common=True
    )
    environment: _EnvironmentName | None = setting(
        "Environment",
        "A kind of place, which sets the figures of propagation.",
        unset="obstructed, or city on LoRaWAN",
        example="office",
        common=True,
    )
    survey: str | None = setting(
        "Survey",
        "The folder that `wsnsim survey` wrote, or its `survey.json`. In Python it may be a "
        "`Survey`.",
        example="survey",
    )
    path_loss_1m: _Loss | None = setting(
        "Path loss at 1 m",
        "What a signal loses in its first metre.",
        unit="dB",
        unset="the survey's or the environment's",
        example=40.07,
    )
    path_loss_exponent: float | None = setting(
        "Path loss exponent",
        "The n in a loss of 10 n log₁₀(metres), which is 2 in free space.",
        unset="the survey's or the environment's",
        example=4.0,
        ge=1,
        le=10,
    )
    shadowing: float | None = setting(
        "Shadowing",
        "The standard deviation of each pair's own fixed loss.",
        unit="dB",
        unset="the survey's or the environment's",
        example=6.0,
        ge=0,
        le=20,
    )
    shadowing_distance: float | None = setting(
        "Shadowing distance",
        "How far a node must move for its shadowing's correlation to fall to 1/e.",
        unit="m",
        unset="the survey's or the environment's",
        example=6.0,
        ge=1e-3,
        le=1e6,
    )
    fading: float | None = setting(
        "Fading",
        "The standard deviation of a link's changes in time.",
        unit="dB",
        unset="the survey's or the environment's",
        example=3.0,
        ge=0,
        le=20,
    )
    fading_time: Period = setting("Length of a fade", "The time for which a fade lasts.", 0.1)
    walls: str | None = setting(
        "Walls for the radio",
        "A floor plan of lines or thin polygons, as WKT or a file of shapes.",
        example="floor.geojson",
    )
    wall_loss: dict[str, _Loss] | None = setting(
        "Wall loss",
        "The loss for crossing a feature, by its `type`. A plain number is for `wall`. A "
        "feature with no type is a `wall`, and types that are not listed cost nothing.",
        unit="dB",
        unset="the survey's, or 5 dB for a wall",
        example={"wall": WALL_LOSS},
    )
    floor_height: float | None = setting(
        "Storey height",
        "The height from one storey to the next. There is a floor at each multiple of it in z.",
        unit="m",
        unset="one storey",
        example=3.0,
        ge=1,
        le=1e3,
    )
    floor_loss: _Loss | None = setting(
        "Floor loss",
        "The loss for crossing a floor.",
        unit="dB",
        unset="the survey's or the environment's",
        example=15.0,
    )
    noise_floor: Dbm = setting(
        "Noise floor",
        "The receiver's noise. For a real part, take 0.4 dB under its sensitivity. The "
        "default is a CC2420's.",
        -95.4,
        unit="dBm",
    )
    cut_off: float = setting(
        "Cut-off",
        "How far under the noise floor a signal is left out, even as interference.",
        CUT_OFF_BELOW_NOISE,
        unit="dB",
        ge=5,
        le=200,
    )
    least_delivery: float = setting(
        "Least delivery of a link",
        "The chance of a full frame on a quiet channel that makes a pair a link. That is for "
        "`check`, `design`, `nodes.connected` and the results. Poorer pairs still carry what "
        "gets through.",
        0.9,
        gt=0,
        lt=1,
    )

    @field_validator("wall_loss", mode="before")
    @classmethod
    def _take_a_number_for_walls(cls, given: Any) -> Any:
        return {"wall": given} if isinstance(given, int | float) else given

    @property
    def frequency(self) -> float:
        """The carrier, in MHz."""
        return 2405.0

    @property
    def floor_plan(self) -> str | None:
        return self.walls or None

    def build_propagation(self, inputs: RadioInputs) -> Propagation:
        """Return the propagation. Stated keys come first, then the survey, then the environment."""
        survey, measured = self._read_survey(inputs), None
        floor_height = self.floor_height or (survey.floor_height if survey else None)
        if self.floor_loss is not None and floor_height is None:
            raise InputError("radio.floor_loss needs to know the storeys; give radio.floor_height")
        figures, names = self._environment(inputs, bool(survey)), set(Environment._fields)
        if survey:
            # Its losses make up for any difference between its receivers and these.
            offset = 0.0 if survey.noise_floor is None else survey.noise_floor - self.noise_floor
            figures = figures._replace(**survey.model_dump(include=names, exclude_none=True))
            figures = figures._replace(path_loss_1m=survey.path_loss_1m + offset)
            measured = MeasuredLosses(survey.measured, inputs.ids, offset)
        figures = figures._replace(**self.model_dump(include=names, exclude_none=True))
        period, outage = max(to_ticks(self.fading_time), 1), survey.outage if survey else 0.0
        key = int(stream(inputs.seed, Purpose.FADING).integers(2**63))
        return Propagation(
            figures.path_loss_1m,
            figures.path_loss_exponent,
            figures.shadowing,
            self._build_walls(inputs, survey),
            inputs.seed,
            figures.shadowing_distance,
            Fading(figures.fading, outage, period, key),
            floor_height,
            figures.floor_loss,
            measured if measured and measured.pairs.size else None,
        )

    def _read_survey(self, inputs: RadioInputs) -> StoredSurvey | None:
        for file in inputs.files.get("radio.survey", ()):
            with error_context(f"radio.survey = {file.path}"):
                if (survey := parse_survey(file.content)).radio != self.kind:
                    raise InputError(
                        f"it is of the radio {as_typed(survey.radio)}; set radio.kind to that, or "
                        f'fit it again with `radio` = "{self.kind}"'
                    )
            if stated := [
                f"radio.{key}" for key in PATH_LOSS_KEYS if getattr(self, key) is not None
            ]:
                inputs.warnings.append(
                    f"radio.survey is overruled by {listed(stated)}, and its figures only suit "
                    "each other; remove what is stated"
                )
            return survey
        return None

    def _environment(self, inputs: RadioInputs, is_surveyed: bool) -> Environment:
        if self.environment or is_surveyed:
            return ENVIRONMENTS[self.environment or self.default_environment].at(self.frequency)
        if self.walls or any(getattr(self, key) is not None for key in PATH_LOSS_KEYS):
            return PLAIN.at(self.frequency)
        inputs.inferred.append(
            f'radio.environment: taken as "{self.default_environment}", which is cautious; name '
            "yours, or measure it with `wsnsim survey`"
        )
        return ENVIRONMENTS[self.default_environment].at(self.frequency)

    def _build_walls(self, inputs: RadioInputs, survey: StoredSurvey | None) -> Walls | None:
        if not inputs.floor_plan:
            if survey and survey.wall_loss:
                raise InputError("radio.survey was fitted with walls; give them as radio.walls")
            return None
        given = self.wall_loss
        if given is None and survey and not survey.wall_loss:
            inputs.inferred.append("radio.walls: no loss, as the survey's figures include them")
            return None
        if given is None:
            given = survey.wall_loss if survey else {"wall": WALL_LOSS}
        losses = {kind.casefold(): loss for kind, loss in given.items()}
        kinds = [(feature.type or "wall").casefold() for feature in inputs.floor_plan]
        if missing := sorted(losses.keys() - set(kinds)):
            raise InputError(
                f"radio.walls has no feature of the type {listed(missing)}; set radio.wall_loss "
                f"for those that it has: {listed(sorted(set(kinds)))}"
            )
        counts = [f"{kinds.count(kind):,} of type {kind} at {losses[kind]:g} dB" for kind in losses]
        ignored = sorted(set(kinds) - losses.keys())
        others = f"; no loss for {listed(ignored)}" if ignored else ""
        inputs.inferred.append(f"radio.walls: {listed(counts)}{others}")
        features = zip(inputs.floor_plan, kinds, strict=True)
        walls = [(feature.geometry, losses[kind]) for feature, kind in features if kind in losses]
        return Walls(walls) if walls else None
