"""The base of all settings, which are frozen and strictly validated, and their number types."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, NoReturn

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from wsnsim._core.format import as_typed, shortened, suggestion

# Within these, no square or reciprocal that the model takes can overflow.
LARGEST = 1e12
SMALLEST = 1e-9

Real = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
NonNegative = Annotated[float, Field(ge=0, le=LARGEST)]
Positive = Annotated[float, Field(ge=SMALLEST, le=LARGEST)]


def refuse(key: str, reason: str) -> NoReturn:
    """Fail a validator, at `key` of the settings being validated ("" for all of them)."""
    raise PydanticCustomError("setting", "{reason}", {"key": key, "reason": reason})


def require_in_order(low: float, high: float) -> None:
    """Fail a validator if the key `low` is above the key `high`."""
    if low > high:
        refuse("low", f"= {low:g} is above high = {high:g}; swap them")


class Settings(BaseModel):
    """Frozen settings. Unknown keys, wrong types and non-finite numbers are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and cls.model_config["extra"] == "forbid":
            for key in map(str, given):
                if key not in cls.model_fields:
                    refuse(shortened(key), f"is not a known key; {cls._remedy_for(key)}")
        return given

    @classmethod
    def _remedy_for(cls, key: str) -> str:
        return suggestion(key, cls.model_fields) if cls.model_fields else "remove it"


def or_else(remedy: str) -> Callable[[Any, Callable[[Any], Any]], Any]:
    """Return a wrap validator that gives one `remedy`, where a union would give many."""

    def validate(given: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(given)
        except ValidationError:
            refuse("", f"= {as_typed(given)} is not allowed; {remedy}")

    return validate


def one_of(kinds: Mapping[str, type[Settings]], default: str) -> PlainValidator:
    """Return a validator that picks the settings for a table by its `kind`."""

    def validate(given: Any) -> Settings:
        kind = (
            given.get("kind", default)
            if isinstance(given, dict)
            else getattr(given, "kind", default)
        )
        if not isinstance(kind, str) or kind not in kinds:
            refuse("kind", f"= {as_typed(kind)} is unknown; {suggestion(str(kind), kinds)}")
        for key in given if isinstance(given, dict) else ():
            owners = [as_typed(name) for name in kinds if key in kinds[name].model_fields]
            if owners and key not in kinds[kind].model_fields:
                refuse(
                    key,
                    f"is not a known key of the kind {as_typed(kind)}; set kind = "
                    f"{' or '.join(owners)}, or {kinds[kind]._remedy_for(key)}",
                )
        return kinds[kind].model_validate(given)

    return PlainValidator(validate)
