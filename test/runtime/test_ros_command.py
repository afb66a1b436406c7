"""`./run ros`, as a user calls it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from runtime import discovery, sourced
from runtime.steps import ROOT

pytestmark = pytest.mark.skipif(
    not (ROOT / ".venv/venv.done").exists(), reason="this checkout is not set up by ./run"
)


def start(*command, cwd=None):
    settings = (discovery.RANGE, discovery.HUMBLE_RANGE, *discovery.PEERS_AND_PROFILES)
    env = {k: v for k, v in os.environ.items() if k not in (*settings, "PANDA_MUJOCO_NETWORK")}
    env["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
    return subprocess.Popen(
        [ROOT / "run", "ros", *command], cwd=cwd, env=env, stdout=subprocess.PIPE, text=True
    )


def test_the_command_takes_over_the_process_in_the_callers_folder(tmp_path):
    program = "import os, panda_core; print(os.getpid(), os.getcwd()); exit(7)"
    process = start("python", "-c", program, cwd=tmp_path)
    assert process.communicate()[0] == f"{process.pid} {tmp_path}\n"
    assert process.returncode == 7


def test_topics_services_and_actions_work_on_loopback_and_after_a_kill():
    process = start("python", Path(__file__).with_name("dds_probe.py"))
    try:
        reports = [json.loads(line) for line in process.communicate()[0].splitlines()]
    finally:
        process.terminate()
    assert len(reports) == 2
    for report in reports:
        assert len(set(report["pids"])) == 1
        assert report["echoed"] == [0.25, -1.5]
        assert report["gripped"] == 0.04
        if not sourced.prefixes():
            assert report["bound"] == ["127.0.0.1"]
