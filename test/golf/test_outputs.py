"""What `golf-swing` replaces, and what it leaves alone."""

import copy
import json
import shutil
from pathlib import Path

import pytest

from golf_swing import cli, example, replay
from golf_swing.cli import main
from panda_core.paths import EXAMPLES_DIR

EARLIER = Path(__file__).parents[1] / "earlier_output"
ANALYZE = ["analyze", str(EXAMPLES_DIR / "golf_swing.c3d"), "--out", "swing"]
RESULTS = sorted(path.name for path in (EARLIER / "swing").iterdir())


@pytest.fixture(autouse=True)
def earlier_output(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EARLIER, tmp_path / "here"))


@pytest.fixture
def quickly(monkeypatch, swing, simulated, small_videos):
    """The long work has its own tests, so here its results are ready."""
    draw = replay.render
    monkeypatch.setattr(replay, "render", lambda model, poses, view: draw(model, poses[:2], view))
    monkeypatch.setattr(cli, "analyse", lambda *_: copy.deepcopy(swing))
    monkeypatch.setattr(example, "simulate", lambda _: simulated)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def unchanged(folder):
    return [
        name for name, now in contents(folder).items() if now == contents(EARLIER / folder)[name]
    ]


@pytest.mark.parametrize(("command", "own"), [("model", "golfer.xml"), ("example", "example.c3d")])
def test_a_file_is_replaced_only_if_it_is_the_commands_own_or_by_force(
    quickly, capsys, command, own
):
    for _ in range(2):
        assert main([command, "--out", own]) == 0
    written = Path(own).read_bytes()
    assert len(written) > 4 * (EARLIER / own).stat().st_size
    Path(own).write_text("mine")
    assert main([command, "--out", own]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert own in line and "--force" in line and Path(own).read_text() == "mine"
    assert main([command, "--out", own, "--force"]) == 0
    assert Path(own).read_bytes() == written


@pytest.mark.parametrize(
    "capture",
    [
        {"rename": lambda label: label.replace("CROWN", "CLUB")},
        {"change": lambda label, at: 1000 * at[:500]},
        {"rate": 240},
    ],
)
def test_a_labs_capture_is_not_taken_for_the_example(write_markers, capsys, capture):
    assert main(["example", "--out", str(write_markers(**capture))]) == 1
    assert "--force" in capsys.readouterr().err


def test_the_example_can_be_piped(quickly, capfdbinary):
    assert main(["example", "--out", "/dev/stdout"]) == 0
    piped = capfdbinary.readouterr().out
    assert main(["example", "--out", "new.c3d"]) == 0
    assert piped == Path("new.c3d").read_bytes()


@pytest.mark.parametrize("name", RESULTS)
def test_another_file_among_the_results_stops_the_analysis_before_it_starts(
    monkeypatch, capsys, name
):
    monkeypatch.delattr(cli, "analyse")
    Path("swing", name).write_text('{"mine": 1}' if "json" in name else "time_s,mine\n")
    before = contents("swing")
    assert main(ANALYZE) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line and "--force" in line and contents("swing") == before


def test_earlier_results_are_all_replaced_and_no_video_is_left_from_them(quickly):
    assert main(ANALYZE) == 0
    assert sorted(contents("swing")) == RESULTS and unchanged("swing") == []
    new, old = (json.loads((at / "swing/summary.json").read_text()) for at in (Path(), EARLIER))
    assert old.keys() <= new.keys()
    assert main([*ANALYZE, "--no-video"]) == 0
    assert set(RESULTS) - contents("swing").keys() == {"replay.mp4"}


def test_force_replaces_files_but_deletes_no_video_of_somebody_else(quickly, capsys):
    for name in "replay.mp4", "summary.json":
        Path("swing", name).write_text("mine")
    assert main([*ANALYZE, "--no-video", "--force"]) == 0
    assert [name for name, now in contents("swing").items() if now == b"mine"] == ["replay.mp4"]
    assert "replay.mp4 is not of this swing" in capsys.readouterr().err


def test_an_analysis_that_is_interrupted_while_it_draws_changes_nothing(quickly, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(replay, "render", interrupt)
    with pytest.raises(KeyboardInterrupt):
        main(ANALYZE)
    assert contents("swing") == contents(EARLIER / "swing")


def test_a_machine_that_cannot_draw_gets_the_report_and_no_old_video(quickly, monkeypatch, capsys):
    monkeypatch.setattr("panda_core.render.graphics._backend", lambda: "glx")
    monkeypatch.delattr("mujoco.GLContext")
    assert main(ANALYZE) == 1
    assert "libosmesa6" in capsys.readouterr().err
    assert set(RESULTS) - contents("swing").keys() == {"replay.mp4"} and unchanged("swing") == []


def test_play_keeps_another_video(capsys):
    assert main(["play", "run", "--video", "demo.mp4"]) == 1
    assert "demo.mp4 exists" in capsys.readouterr().err
