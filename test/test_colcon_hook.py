"""What colcon needs to put the commands on the PATH. Three files must agree on it."""

import configparser
import runpy
from pathlib import Path

import setuptools
import yaml

from panda_core.paths import SHARE_DIR


def test_an_installed_hook_names_the_folder_of_the_commands(monkeypatch):
    declared = {}
    monkeypatch.setattr(setuptools, "setup", declared.update)
    runpy.run_path(str(SHARE_DIR / "setup.py"))
    sources = {
        f"{folder}/{Path(file).name}": SHARE_DIR / file
        for folder, files in declared["data_files"]
        for file in files
    }
    (hook,) = yaml.safe_load((SHARE_DIR / "colcon.pkg").read_text())["hooks"]
    action, variable, folder = sources[hook].read_text().strip().split(";")
    assert (action, variable) == ("prepend-non-duplicate", "PATH")
    (config := configparser.ConfigParser()).read(SHARE_DIR / "setup.cfg")
    assert config["install"]["install_scripts"] == config["develop"]["script_dir"]
    assert config["install"]["install_scripts"] == f"$base/{folder}"
