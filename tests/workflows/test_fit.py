"""`fit`, against statsmodels in the table's own units."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import wsnsim

# Many tests cut the runs short, as they are about something else.
pytestmark = pytest.mark.filterwarnings("ignore:SGN's residual norm is .* still falling")

QUICK = {"runs": 2, "updates": 600}
WORDS = [
    "--response",
    "distance",
    "--group",
    "species",
    "--runs",
    1,
    "--updates",
    600,
    "--out",
    "out",
]


def made_up(rows=600, noise=1.0):
    random = np.random.default_rng(0)
    species = random.integers(0, 23, rows)
    table = pd.DataFrame(
        {
            "species": [f"bird {k}" for k in species],
            "start": random.normal(300, 80, rows).round(1),
            "flock": random.poisson(3, rows),
            "diet": random.choice(["seeds", "insects", "carrion"], rows),
        }
    )
    signal = 5 + 0.02 * table.start - 0.5 * table.flock + 2 * (table.diet == "seeds")
    return table.assign(distance=signal + noise * (0.5 + species / 15) * random.normal(size=rows))


def fit(table, predictors="start,flock,diet", **options):
    return wsnsim.fit(table, "distance", predictors, "species", **QUICK | options)


@pytest.mark.slow
def test_feasible_gls_and_its_intervals_are_statsmodels():
    table, formula = made_up(), "distance ~ start + flock + diet"
    found = fit(table)
    node = found.groups.node[table.species].to_numpy()
    variance = (smf.ols(formula, table).fit().resid ** 2).groupby(node).transform("mean")
    reference = smf.gls(formula, table, sigma=variance.to_numpy()).fit()
    order = ["Intercept", "start", "flock", "diet[T.insects]", "diet[T.seeds]"]
    expected = np.column_stack([reference.params[order], reference.conf_int(0.03).loc[order]])
    coefficients = found.coefficients
    assert coefficients.index.tolist() == [
        "intercept",
        "start",
        "flock",
        "diet=insects",
        "diet=seeds",
    ]
    np.testing.assert_allclose(coefficients[["gls", "gls_low", "gls_high"]], expected, rtol=1e-9)

    design = pd.DataFrame(reference.model.exog, columns=reference.params.index)[order].to_numpy()
    for name in "sgn", "gls":
        norm = np.linalg.norm(table.distance - design @ coefficients[name].to_numpy())
        assert found.summary[f"{name}_residual_norm"] == pytest.approx(norm)
    assert found.summary["residual_norm_ratio"] < 1.02
    assert found.convergence.mean_residual_norm.iloc[0] == pytest.approx(
        np.sqrt(600) * table.distance.std(ddof=0)
    )


@pytest.mark.slow
def test_groups_are_packed_evenly_and_never_split():
    table = made_up()
    found = fit(table, nodes=5, updates=1)
    assert (found.residuals.node.groupby(table.species.to_numpy()).nunique() == 1).all()
    loads = found.residuals.node.value_counts()
    assert len(loads) == 5 and np.ptp(loads) <= table.species.value_counts().min() + 5
    assert fit(table, updates=1).summary["nodes"] == 15


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.01, 0.0])
def test_a_near_or_exact_fit_is_found_at_the_defaults(noise):
    found = fit(made_up(noise=noise), updates=3000, runs=1).coefficients
    np.testing.assert_allclose(found.sgn, [5, 0.02, -0.5, 0, 2], atol=0.02)


@pytest.mark.slow
def test_nodes_with_fewer_rows_than_a_batch():
    table = made_up().assign(species=["lone", "pair", "pair", *["a", "b", "c"] * 199])
    with pytest.warns(wsnsim.WsnsimWarning, match="there are 5 nodes, not 15"):
        found = fit(table, updates=3000)
    assert found.summary["residual_norm_ratio"] < 1.06


def test_rows_with_gaps_are_counted_and_left_out():
    table = made_up().astype(object)
    table.loc[[3, 4], "start"], table.loc[[4, 9], "diet"], table.loc[11, "species"] = "NA", "", None
    table.assign(unused="").to_csv("t.csv", index=False)
    message = r"left out 4 of 600 rows for gaps in start \(2\), diet \(2\), species \(1\)"
    with pytest.warns(wsnsim.WsnsimWarning, match=message):
        found = fit("t.csv", updates=20)
    clean = fit(made_up().drop([3, 4, 9, 11]), updates=20)
    pd.testing.assert_frame_equal(found.coefficients, clean.coefficients)
    assert found.summary["rows_left_out"] == 4


@pytest.mark.slow
def test_the_table_may_be_saved_in_other_ways():
    table = made_up(200)
    expected = fit(table, updates=5).coefficients
    saved = {
        "a.csv": table.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("utf-16"),
        "b.tsv": (
            "Field notes of 2024\n\n" + table.rename(columns=str.upper).to_csv(sep="\t")
        ).encode(),
        "c.txt": table.to_csv(sep=" ", index=False).encode(),
        "d.csv": table.replace("bird ", "#", regex=True).to_csv(index=False).encode(),
    }
    for name, content in saved.items():
        Path(name).write_bytes(content)
        np.testing.assert_allclose(fit(name, updates=5).coefficients, expected, rtol=1e-12)


def test_slips_in_a_table_are_not_taken_in_silence():
    table = made_up()
    table.loc[5, "diet"] = "Seeds."
    with pytest.warns(wsnsim.WsnsimWarning, match='"diet=Seeds." and "diet=seeds" are taken as'):
        fit(table, updates=1)
    Path("t.csv").write_text(made_up().to_csv(index=False) + "Total,9,9,seeds,9\n")
    with pytest.raises(wsnsim.InputError, match="line 602 looks like a row of totals"):
        fit("t.csv")


def test_numbers_can_be_categories():
    found = fit(
        made_up().assign(flock=lambda t: t.flock % 3), "flock", categorical=["flock"], updates=1
    )
    assert found.coefficients.index.tolist() == ["intercept", "flock=1", "flock=2"]


@pytest.mark.slow
def test_the_command(cli):
    made_up().rename(columns={"start": "=$start"}).to_csv("t.csv", index=False)
    outcome = cli("fit", "t.csv", "--predictors", "=$start, diet", *WORDS)
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    assert (
        "Residual norm: SGN" in outcome.stdout and "diet is measured from carrion" in outcome.stdout
    )
    lines = Path("out/coefficients.csv").read_text().splitlines()
    assert lines[0] == "term,sgn,gls,gls_low,gls_high"
    assert [line.split(",")[0] for line in lines[1:3]] == ["intercept", "'=$start"]
    summary = json.loads(Path("out/summary.json").read_text())
    assert [summary[key] for key in ("format", "step", "penalty", "batch", "nodes")] == [
        2,
        0.001,
        100,
        10,
        15,
    ]
    assert Path("out/fit.png").exists()
    assert cli("fit", "t.csv", "--predictors", "diet", *WORDS).exit_code == 2


@pytest.mark.parametrize(
    ("extra", "words", "message"),
    [
        (
            {},
            ["height"],
            'no column "height"; the columns are species, start, flock, diet, distance',
        ),
        ({"a": 7, "b": 0}, ["a,start,b"], "a, b are constant"),
        ({"a": "same"}, ["start,a"], "a is constant"),
        ({"distance": 1}, ["start"], "distance is constant"),
        (
            {"a": lambda t: 2 * t.start - t.flock + 1},
            ["start,diet,flock,a"],
            "a is collinear with start, flock;",
        ),
        ({"a": lambda t: t.diet == "seeds"}, ["diet,a"], "a=True is collinear with diet=seeds"),
        (
            {"a": lambda t: ["12x", *t.flock[1:]]},
            ["a"],
            'column a: "12x" on line 2 is not a finite number',
        ),
        ({"a": lambda t: [np.inf, *t.flock[1:]]}, ["a"], '"inf" on line 2 is not a finite number'),
        ({"a": ""}, ["a"], "no complete row; the gaps are in a (600)"),
        ({"a": lambda t: "n" + t.index.astype(str)}, ["a"], "600 categories, and the limit is 100"),
        ({"intercept": lambda t: t.flock}, ["intercept"], "two terms would share a name"),
        ({}, ["start,distance"], "distance is named twice"),
        ({}, [""], "no predictors are named"),
        ({}, ["start", "--step", "nan"], "--step nan is not a finite number"),
        ({}, ["start", "--level", "97"], "--level 97.0 is too large"),
        ({}, ["start", "--nodes", "0"], "--nodes 0 is too small"),
    ],
)
def test_what_cannot_be_fitted_is_named(cli, extra, words, message):
    made_up().assign(**extra).to_csv("t.csv", index=False)
    outcome = cli("fit", "t.csv", *WORDS, "--predictors", *words)
    assert outcome.exit_code == 2
    assert message in outcome.stderr
    assert not Path("out").exists()


@pytest.mark.slow
def test_real_birds(real_data):
    table = real_data / "bird-escape" / "flights.tsv"
    summary = wsnsim.fit(table, "FID", ["SD", "FlockSize", "Lat"], "Species", runs=3).summary
    assert (summary["rows"], summary["groups"], summary["nodes"]) == (6369, 147, 15)
    assert summary["sgn_residual_norm"] <= 1.06 * summary["gls_residual_norm"]
    assert summary["mean_run_residual_norm"] <= 1.06 * summary["gls_residual_norm"]


@pytest.mark.slow
def test_groups_no_larger_than_a_batch_still_converge():
    table = made_up(rows=150).assign(species=np.arange(150) // 10)
    assert fit(table, "start,flock", updates=3000).summary["residual_norm_ratio"] < 1.1


@pytest.mark.slow
def test_a_group_with_one_response_does_not_take_over_and_a_quiet_one_is_named():
    table = made_up().assign(species=np.arange(600) % 6)
    table.loc[table.species == 0, "distance"] = 10.0
    weights = fit(table, nodes=6, updates=2000).summary["node_weights"]
    assert max(weights) < 0.5 * sum(weights)
    table.loc[table.species == 0, "distance"] += np.random.default_rng(1).normal(0, 0.01, 100)
    with pytest.warns(wsnsim.WsnsimWarning) as caught:
        fit(table, nodes=6, updates=2000)
    assert any("the node with 0 has so little noise" in str(each.message) for each in caught)


def test_too_few_updates_are_pointed_out():
    with pytest.warns(wsnsim.WsnsimWarning, match="still falling, so raise `updates`"):
        fit(made_up(), updates=10)


@pytest.mark.slow
def test_columns_may_be_numbered_and_a_table_must_be_one():
    table = made_up().set_axis(range(5), axis=1)
    assert wsnsim.fit(table, 4, [1, 2, 3], 0, **QUICK).summary["response"] == "4"
    with pytest.raises(wsnsim.InputError, match="give a file or a DataFrame"):
        wsnsim.fit({"a": [1]}, "a", ["b"], "c")
