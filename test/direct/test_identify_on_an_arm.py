"""`panda-identify --collect` with `Panda.connect`, against `panda-fci`."""

from direct_cases import SCENE, in_turn, served
from own_joints import errors, write_unknown_joints

from panda_control import Panda
from panda_tools.identify.cli import main


def test_the_control_boxs_joints_are_found(tmp_path, monkeypatch):
    truth, connect = write_unknown_joints(tmp_path / "truth.yaml", 5), Panda.connect
    monkeypatch.setattr(
        Panda, "connect", lambda *own, **more: in_turn(connect(*own, **more, timeout=120))
    )
    with served("--joints", truth) as (_, address):
        where = ["--robot-ip", address, "--model", str(SCENE), "--no-realtime"]
        how = ["--seconds", "10", "--speed", "0.6", "--out", str(found := tmp_path / "found.yaml")]
        assert main(["--collect", "--yes", *where, *how]) == 0
    off = errors(found, truth)
    assert off["dry_friction"].max() < 0.1 and off["sensor_friction"].max() < 0.05
