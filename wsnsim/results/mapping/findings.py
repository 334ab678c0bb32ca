"""The findings of a mapping study, in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from wsnsim._core.alarm import Alarm, describe_limits
from wsnsim._core.arrays import Bools
from wsnsim._core.format import counted, listed, percent, shortened, with_degree_signs
from wsnsim._core.time_text import HOUR, exact_span
from wsnsim.results.mapping.study import UNFIT, stored_table

if TYPE_CHECKING:
    from wsnsim.results.mapping.mapped_log import MappedLog

_DOUBTFUL = 0.1
"""The least chance of having been outside that leaves a place in doubt."""


class Findings:
    """Each finding is a few sentences. Iterating gives those that apply, the verdict first."""

    def __init__(self, result: MappedLog) -> None:
        self._result, self._study = result, result.summary["study"]
        self._unit = with_degree_signs(result.summary["unit"])
        self._has_length = self._study["end_s"] > self._study["start_s"]

    def __iter__(self) -> Iterator[str]:
        with_limits = self._study["alarm"] is not None
        parts = [self._verdict() if with_limits else self._range(), self._doubts(), self._spots()]
        parts += [self._zones() if with_limits else "", self._permanent(), self._completeness()]
        return filter(None, parts)

    @property
    def limits(self) -> str:
        """The limits, as in "15 to 25 °C"."""
        return f"{describe_limits(*Alarm(**self._study['alarm']).limits)} {self._unit}"

    def _degrees(self, value: Any) -> str:
        return f"{float(value):.2f} {self._unit}"

    def _when(self, seconds: Any, word: str = "at") -> str:
        return f" {word} {self._result.clock.text(float(seconds))}" if self._has_length else ""

    def _range(self) -> str:
        data = self._result.data
        least, greatest = float(data.node_min.min()), data.node_max.max()
        sensors = counted(int(data.node_min.count()), "sensor")
        return f"{sensors} read from {least:.2f} to {self._degrees(greatest)}."

    def _verdict(self) -> str:
        table = stored_table(self._result.data, "excursions")
        count = int(self._result.data.node_min.count())
        if not len(table):
            kept = " that was kept" * ("left_out" in self._result.data.dims)
            return f"Every reading{kept} is within the limits, {self.limits}. {self._range()}"
        sensors = f"{table.id.nunique():,} of {counted(count, 'sensor')}"
        text = f"{sensors} read outside the limits, {self.limits}"
        if not self._has_length:
            return f"{text}: {_sensors(table.id)}."
        sides = table.side.value_counts()
        kinds = " and ".join(f"{sides[k]:,} {k}" for k in ("above", "below") if sides.get(k))
        kinds = kinds if "and" in kinds else table.side[0]
        (longest,) = table.nlargest(1, "hours").itertuples()
        totals = table.groupby("id", observed=True).hours.sum()
        return (
            f"{text}, in {counted(len(table), 'excursion')} ({kinds}). "
            f"{'The longest' if len(table) > 1 else 'It'} lasted {_span(longest.hours)}, at "
            f"{_sensor(longest.id)}{self._when(longest.start, 'from')}."
        ) + bool(totals.max() > longest.hours + 1e-9) * (
            f" In all, {_sensor(totals.idxmax())} was outside for longest: {_span(totals.max())}."
        )

    def _doubts(self) -> str:
        """Return what could change the verdict."""
        if self._study["alarm"] is None:
            return ""
        left_out, parts = stored_table(self._result.data, "left-out"), []
        if len(past := left_out[left_out.outside.astype(bool)]):
            parts.append(
                f"Past a limit, but left out and not counted: {counted(len(past), 'reading')} of "
                f"{_sensors(past.id)}."
            )
        excursions = stored_table(self._result.data, "excursions")
        if len(suspect := excursions[excursions.suspect.astype(bool)]):
            parts.append(
                f"Counted, but suspect, as a fault or a local event set the sensor apart: "
                f"{counted(len(suspect), 'excursion')} of {_sensors(suspect.id)}."
            )
        return " ".join(parts)

    def _spots(self) -> str:
        spots = self._study["spots"].values()
        hot, cold, warm, cool = (self._result.data.sel(node=name) for name in spots)
        text = (
            f"The hot spot is {self._spot(hot, 'max')}. The cold spot is {self._spot(cold, 'min')}."
        )
        return text + self._has_length * (
            f" On average, {_sensor(warm.node.item())} is the warmest, at "
            f"{self._degrees(warm.node_mean)}, and {_sensor(cool.node.item())} the coldest, at "
            f"{self._degrees(cool.node_mean)}."
        )

    def _spot(self, own: xr.Dataset, extreme: str) -> str:
        name = own.node.item()
        time = own[f"node_{extreme}_time"].item()
        episodes = self._result.suspects
        is_suspect = (
            (episodes.index == name) & (episodes.start_s <= time) & (time <= episodes.end_s)
        )
        text = f"{_sensor(name)}, with {self._degrees(own[f'node_{extreme}'])}{self._when(time)}"
        return text + ", when it was suspect" * bool(is_suspect.any())

    def _zones(self) -> str:
        zones, chance = stored_table(self._result.data, "zones"), self._result.data.overall_chance
        share = float(((chance >= _DOUBTFUL) & (chance < UNFIT)).sum() / chance.count())
        doubt = f" In doubt, with a chance of {_DOUBTFUL:.0%} to {UNFIT:.0%}: "
        doubt += f"{percent(share, 0)} of it."
        if not len(zones):
            return "No zone of the mapped area is unfit for storage." + doubt * (share > 0)
        shares = (chance >= UNFIT).sum(("y", "x")) / chance.count(("y", "x"))
        levels = [f" at {z:g} m" for z in chance.z.values] if "z" in chance.dims else [""]
        where = [
            percent(share, 0) + level
            for share, level in zip(shares.values.flat, levels, strict=True)
        ]
        subject = counted(len(zones), "zone") + (" is" if len(zones) == 1 else " are")
        return (
            f"{subject} unfit for storage, having likely been outside the limits. Of the mapped "
            f"area, that is {listed(where, 6)}.{doubt * (share > 0)}"
        )

    def _permanent(self) -> str:
        table = stored_table(self._result.data, "permanent")
        text = f"Permanent sensors should take the place of {_sensors(table.id, 10)}."
        if not np.isnan((last := table.iloc[-1]).rmse):
            text += (
                f" From them alone, the other sensors' readings are estimated with an RMS error of "
                f"{self._degrees(last.rmse)}, and {self._degrees(last.largest_error)} at worst."
            )
        if len(excursions := stored_table(self._result.data, "excursions")):
            seen = _overlap(excursions, excursions[excursions.id.isin(table.id)])
            share = (
                "every excursion"
                if seen.all()
                else f"{seen.sum():,} of the {len(seen):,} excursions"
            )
            text += f" One of them was outside the limits during {share}."
        return text

    def _completeness(self) -> str:
        gaps = stored_table(self._result.data, "gaps")
        left_out = stored_table(self._result.data, "left-out")
        reasons = [
            f"{why}: {count:,}" for why, count in left_out.reason.value_counts().items() if count
        ]
        parts = [
            f"Left out: {counted(len(left_out), 'reading')} ({', '.join(reasons)})."
            if reasons
            else "No reading was left out."
        ]
        if len(gaps):
            (longest,) = gaps.nlargest(1, "hours").itertuples()
            parts.append(
                f"Nothing was measured in {counted(len(gaps), 'gap')} of "
                f"{counted(gaps.id.nunique(), 'sensor')}; the longest is "
                f"{_span(longest.hours)}, at {_sensor(longest.id)}."
            )
        elif self._has_length:
            parts.append("No sensor has a gap.")
        return " ".join(parts)


def _overlap(periods: pd.DataFrame, others: pd.DataFrame) -> Bools:
    """Say which periods overlap any of the `others`, which are in the order of their starts."""
    latest_end = np.append(-np.inf, others.end.cummax())
    return latest_end[others.start.searchsorted(periods.end, "right")] >= periods.start.to_numpy()


def _span(hours: float) -> str:
    return exact_span(HOUR * hours)


def _sensor(name: object) -> str:
    return f"sensor {shortened(str(name))}"


def _sensors(ids: pd.Series, most: int = 5) -> str:
    names = ids.unique().tolist()
    return f"sensor{'s' * (len(names) > 1)} {listed(names, most)}"
