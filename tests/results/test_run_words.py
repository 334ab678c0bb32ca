"""A run as the command words it."""

from dataclasses import replace
from types import SimpleNamespace

from support import SMALL, run

import wsnsim
from wsnsim.results.runs.words import describe_run


def test_a_share_is_100_percent_only_if_it_is_all():
    summary = run({"protocol": {"kind": "beacon"}}, base=SMALL).summary
    summary |= dict.fromkeys(["coverage", "link_delivery_ratio", "detection"], 0.9996)
    summary |= dict.fromkeys(["readings_reported", "excursions", "alarms"], 10_000)
    summary |= dict.fromkeys(["readings_delivered", "excursions_detected"], 9_996)
    summary |= {"detection_delay": None, "false_alarms": 0, "excursions_left_out": {}}
    text = "\n".join(describe_run(SimpleNamespace(summary=summary)))
    assert text.count("99.9%") == 4


def test_a_forecast_is_100_percent_only_if_it_is_all_and_0_only_if_none():
    report = wsnsim.check(SMALL)
    shares = {1.0: "about 100%", 0.9996: "about 99.9%", 0.0004: "under 0.1%", 0.0: "about 0%"}
    for share, words in shares.items():
        assert replace(report, delivery=share).rows["messages"] == f"{words} will arrive"
