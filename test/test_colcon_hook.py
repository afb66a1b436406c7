"""What colcon needs to put the commands on the PATH, and to run its tests."""

import ast
import configparser
import runpy
import sys
from pathlib import Path
from xml.etree import ElementTree

import setuptools
import yaml

from panda_core.paths import SHARE_DIR

COLCON = yaml.safe_load((SHARE_DIR / "colcon.pkg").read_text())


def test_an_installed_hook_names_the_folder_of_the_commands(monkeypatch):
    declared = {}
    monkeypatch.setattr(setuptools, "setup", declared.update)
    runpy.run_path(str(SHARE_DIR / "setup.py"))
    sources = {
        f"{folder}/{Path(file).name}": SHARE_DIR / file
        for folder, files in declared["data_files"]
        for file in files
    }
    (hook,) = COLCON["hooks"]
    action, variable, folder = sources[hook].read_text().strip().split(";")
    assert (action, variable) == ("prepend-non-duplicate", "PATH")
    (config := configparser.ConfigParser()).read(SHARE_DIR / "setup.cfg")
    assert config["install"]["install_scripts"] == config["develop"]["script_dir"]
    assert config["install"]["install_scripts"] == f"$base/{folder}"


def test_the_tests_that_colcon_runs_import_only_what_a_workspace_has():
    """A workspace has what rosdep installs and MuJoCo, but none of our tools for development."""
    manifest = ElementTree.parse(SHARE_DIR / "package.xml").getroot()
    known = {e.text.removeprefix("python3-") for e in manifest if e.tag.endswith("depend")}
    known |= {"mujoco", *sys.stdlib_module_names}
    for folder in ".", "test", "test/ros":
        known |= {path.stem for path in (SHARE_DIR / folder).iterdir()}
    paths = [SHARE_DIR / word for word in COLCON["pytest-args"] if not word.startswith("-")]
    files = [file for path in paths for file in (path.glob("*.py") if path.is_dir() else [path])]
    assert files
    for file in *files, SHARE_DIR / "test/conftest.py", SHARE_DIR / "test/ros/conftest.py":
        names = set()
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module)
        assert not {name.partition(".")[0] for name in names} - known, file
