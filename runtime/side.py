"""A Python environment that runs the package: the native one, or the emulated one."""

import json
import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runtime.steps import BUILD, ROOT, RUNTIME, SetupError, call, say, step

VENV = ROOT / ".venv"
EMULATED = BUILD / "emulated"


def prepend(env: dict[str, str], name: str, *folders: Path) -> None:
    env[name] = os.pathsep.join(filter(None, [*map(str, folders), env.get(name)]))


def lock_file(group: str) -> Path:
    return RUNTIME / "locks" / f"{group}.txt"


def install(group: str, *options: str | Path) -> None:
    """Install exactly the files that a lock lists, by hash."""
    call(
        *(VENV / "bin/uv", "pip", "install", "--no-config", "--python", VENV / "bin/python"),
        *("--require-hashes", "--no-deps", "--no-build-isolation", "-r", lock_file(group)),
        *options,
        env={"UV_SYSTEM_CERTS": "1", "UV_HTTP_TIMEOUT": "180", **os.environ, "PYTHONPATH": ""},
    )


def package_metadata() -> dict[str, Any]:
    """The `requirements`, `extras` and console `scripts` of setup.py."""
    metadata: dict[str, Any] = json.loads(call(VENV / "bin/python", "-I", RUNTIME / "metadata.py"))
    return metadata


def write_program(path: Path, content: str | bytes) -> None:
    draft = path.with_name(path.name + ".new")
    draft.write_bytes(os.fsencode(content))
    draft.chmod(0o755)
    draft.replace(path)


@dataclass(frozen=True)
class Side:
    name: str
    folder: Path

    @property
    def python(self) -> Path:
        return self.folder / "bin/python"

    def environment(self) -> dict[str, str]:
        """The caller's environment, with this Python and the checkout first on its paths."""
        env = {**os.environ, "NUMBA_CACHE_DIR": str(self.folder / "numba-cache")}
        prepend(env, "PATH", self.folder / "bin")
        prepend(env, "PYTHONPATH", ROOT)
        if self.folder == EMULATED:
            env["PANDA_MUJOCO_EMULATED"] = "1"
            env["PANDA_MUJOCO_NATIVE_PYTHON"] = str(VENV / "bin/python")
            env["MUJOCO_GL"] = "disable"  # The sysroot has no graphics libraries.
            env.setdefault("OPENBLAS_NUM_THREADS", "1")  # QEMU is faster until a thread starts.
        return env

    def write_script(self, entry_point: str) -> None:
        """Make the command for an entry point such as `name = module:function`."""
        name, target = (part.strip() for part in entry_point.split("="))
        module, function = target.split(":")
        # Read by both sh and Python, since a #! line cannot hold a path with spaces.
        write_program(
            self.folder / "bin" / name,
            f"#!/bin/sh\n'''exec' {shlex.quote(str(self.python))} \"$0\" \"$@\"\n' '''\n"
            f"import sys\nfrom {module} import {function}\n\n"
            f"if __name__ == '__main__':\n    sys.exit({function}())\n",
        )

    def write_scripts(self) -> None:
        for entry_point in package_metadata()["scripts"]:
            self.write_script(entry_point)

    def add_package(self) -> None:
        """Make the package's commands, and compile its kernels so that no node has to."""
        step(
            f"writing the package's commands ({self.name})",
            self.folder / "scripts.done",
            [ROOT / "setup.py"],
            self.write_scripts,
        )
        # Modification times, because numba goes by them.
        folders = "trac_ik_py", "panda_core", "panda_core/collision"
        sources = sorted(path for each in folders for path in ROOT.glob(f"{each}/kernels/*.py"))
        step(
            f"compiling IK and the collision check ({self.name})",
            self.folder / "kernels.done",
            [lock_file("base"), *(f"{path} {path.stat().st_mtime}" for path in sources)],
            lambda: self.prepare_cache("trac_ik_py.warmup", "panda_core.collision.warmup"),
        )

    def prepare_cache(self, *modules: str) -> None:
        """Run modules that fill a cache. A half-edited checkout must not block every command."""
        env = self.environment()
        try:
            with ThreadPoolExecutor() as threads:
                list(threads.map(lambda module: call(self.python, "-m", module, env=env), modules))
        except SetupError as error:
            say(f"{error}\nrun: carrying on without that cache")
