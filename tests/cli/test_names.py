"""A scenario's name that could mean two things is refused, with a way to name each."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import wsnsim

pytestmark = pytest.mark.filterwarnings("ignore::wsnsim.WsnsimWarning")

TINY = "seed = {}\nduration = 2\n[site]\nwidth = 4\nheight = 3\ncell = 1\n[nodes]\ncount = 3\n"


def write(path, seed):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(TINY.format(seed))


def seed_of(name):
    return wsnsim.load_scenario(name).sections.seed


@pytest.mark.parametrize(
    "command",
    [
        "run west --out out",
        "run west --out west --force",
        "check west",
        "predict west --out out",
        "design west --sensors 2 --out out",
        "sweep west --out out",
        "sweep study.toml --out out",
        "sweep variants.toml --out out",
        "new copy --from west",
    ],
)
def test_every_command_refuses_a_file_and_a_folder_of_one_name(command, cli):
    write("west.toml", 11)
    write("west/scenario.toml", 22)
    Path("study.toml").write_text('scenario = "west"')
    Path("variants.toml").write_text('[variants.a]\nscenario = "west"')
    before = set(Path().rglob("*"))
    outcome = cli(*command.split())
    assert outcome.exit_code == 2
    assert "west is ambiguous; write west.toml for the file or west/scenario.toml" in outcome.output
    assert set(Path().rglob("*")) == before


@pytest.mark.parametrize(
    "files",
    [
        ["office.toml"],
        ["office"],
        ["office/scenario.toml"],
        ["office.toml", "office/scenario.toml"],
    ],
)
def test_each_spelling_that_the_message_offers_means_one_scenario(files):
    bundled = seed_of("office")
    for seed, file in enumerate(files, 101):
        write(file, seed)
    with pytest.raises(wsnsim.InputError, match="office is ambiguous") as refusal:
        wsnsim.run(Path("office"))
    seeds = [seed_of(name) for name in re.findall(r"(\S+) for the", str(refusal.value))]
    assert seeds == [*range(101, 101 + len(files)), bundled]


def test_a_name_with_one_meaning_needs_no_more():
    write("west.toml", 11)
    write("east/scenario.toml", 22)
    Path("west").mkdir()
    assert (seed_of("west"), seed_of("east")) == (11, 22)
    write("west/scenario.toml", 33)
    assert seed_of("west/") == 33


def test_a_study_names_a_scenario_from_its_own_folder():
    write("studies/west.toml", 11)
    write("west/scenario.toml", 22)
    Path("studies/study.toml").write_text('scenario = "west"')
    with ThreadPoolExecutor(1) as executor:
        assert wsnsim.sweep("studies/study.toml", executor=executor).about["seeds"] == [11]


@pytest.mark.slow
def test_a_command_that_writes_under_its_scenarios_name_can_be_repeated():
    write("west.toml", 11)
    wsnsim.run("west", "west", plots=False)
    write("west.toml", 12)
    assert wsnsim.run("west", "west", plots=False, force=True).summary["seed"] == 12
    Path("east.toml").write_text(
        TINY.format(1) + '[sensing]\nkind = "point"\n[design]\neffort = 0.01'
    )
    for sensors in 1, 2:
        assert len(wsnsim.design("east", "east", sensors=sensors, force=True).nodes) == sensors
    for _ in range(2):
        assert wsnsim.new("office", "office", force=True) == Path("office.toml")
