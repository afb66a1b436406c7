"""A training folder: it resumes, and a damaged one is named in one line."""

import shutil
from pathlib import Path

import pytest

from golf_swing.cli import main
from golf_swing.learning.checkpoint import Checkpoint, saved_options
from panda_core.errors import ParameterError
from panda_core.files import OutputError

EARLIER = Path(__file__).parents[1] / "earlier_output/run"
POLICY = (EARLIER / "policy.zip").read_bytes()


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EARLIER, tmp_path / "run")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("force", [False, True])
def test_an_earlier_versions_folder_resumes_with_its_options(folder, force):
    checkpoint = Checkpoint(folder, {"height": 1.7, "club": "driver"}, force)
    assert checkpoint.resumes
    assert checkpoint.options == {"action": "posture", "height": 1.7, "left_handed": True}
    checkpoint.save(POLICY)
    assert contents(folder) == contents(EARLIER)
    with pytest.raises(ParameterError, match="another height"):
        Checkpoint(folder, {"height": 1.9}, force)


def test_a_new_folder_appears_with_the_first_save(tmp_path):
    checkpoint = Checkpoint(folder := tmp_path / "runs/first", {"mass": 60.0}, False)
    assert not checkpoint.resumes and not list(tmp_path.iterdir())
    checkpoint.save(POLICY)
    assert saved_options(folder) == {"action": "posture", "mass": 60.0}


def test_options_without_a_policy_are_replaced_only_if_they_are_ours(folder):
    (folder / "policy.zip").unlink()
    assert Checkpoint(folder, {}, False).options == {"action": "posture"}
    (folder / "options.json").write_text('{"action": "deploy", "colour": "red"}')
    with pytest.raises(OutputError, match=r"options\.json exists.*--force"):
        Checkpoint(folder, {}, False)


DAMAGE = {
    "cut off": ("policy.zip", POLICY[: len(POLICY) // 2]),
    "empty": ("policy.zip", b""),
    "overwritten within": ("policy.zip", POLICY[:200] + bytes(20) + POLICY[220:]),
    "another zip": ("policy.zip", b"PK\5\6" + bytes(18)),
    "options cut off": ("options.json", b'{"action": "pos'),
    "not text": ("options.json", b"\xff\0\xfe"),
    "a list": ("options.json", b"[]"),
    "an unknown name": ("options.json", b'{"action": "posture", "hight": 1.7}'),
    "a bad value": ("options.json", b'{"action": "posture", "height": "tall"}'),
    "of another policy": ("options.json", b'{"action": "torque"}'),
}


@pytest.mark.parametrize(("name", "content"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_gives_one_line_and_only_force_starts_again(folder, capsys, name, content):
    (folder / name).write_bytes(content)
    before = contents(folder)
    for command in "train", "play":
        assert main([command, str(folder)]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert name in line and "--force" in line and contents(folder) == before
    checkpoint = Checkpoint(folder, {}, force=True)
    assert not checkpoint.resumes
    checkpoint.save(POLICY)
    assert saved_options(folder) == {"action": "posture"}


@pytest.mark.parametrize("name", ["policy.zip", "options.json"])
def test_a_missing_file_is_named(folder, capsys, name):
    (folder / name).unlink()
    assert main(["play", str(folder)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line


def test_real_training_saves_resumes_and_names_weights_that_it_cannot_load(folder, capsys):
    ppo = pytest.importorskip("stable_baselines3", reason="it needs the extra `train`").PPO
    assert main(["play", str(folder)]) == 1  # The sample is a sound zip, but lacks its weights.
    (line,) = capsys.readouterr().err.splitlines()
    assert "policy.zip cannot be loaded" in line

    steps = []
    for _ in range(2):
        assert main(["train", str(folder / "new"), "--minutes", "0.01"]) == 0
        steps.append(ppo.load(folder / "new/policy.zip").num_timesteps)
    assert 0 < steps[0] < steps[1]
