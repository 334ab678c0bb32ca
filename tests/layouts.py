"""Objectives and links for the tests of the placement package."""

from oracles.layouts import LENGTH, NOISE, SD, SQUARE

from wsnsim.field.model import FieldModel
from wsnsim.placement.links import LinkModel
from wsnsim.placement.objectives.kriging_variance import KrigingVariance, Trend
from wsnsim.placement.objectives.objective import Targets
from wsnsim.radio.ideal.disk import DiskRadio


def map_error(site=SQUARE, objective="mean", known=False, zones=(), maps=None):
    prior = FieldModel(0.0, SD, LENGTH, known_mean=known)
    trend = None if maps is None else Trend.of(site, maps, prior)
    return KrigingVariance(prior, Targets.of(site.centres, zones), NOISE, objective, trend)


def disk(metres):
    """Return the links of a disk radio, with no tolerance."""
    return LinkModel(DiskRadio(ranges=metres))
