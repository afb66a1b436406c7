"""An x86-64 Python under QEMU, for machines on which the ROS 2 wheels cannot run."""

import os
import platform
import re
import shlex
import shutil
from pathlib import Path

from runtime.native import NATIVE, SYSTEM_VERSION
from runtime.side import EMULATED, Side, install, lock_file, write_program
from runtime.steps import BUILD, RUNTIME, call, remove, step

SIDE = Side("emulated", EMULATED)
SYSROOT = BUILD / "sysroot"
QEMU = "qemu-x86_64-static"
COMPILER = "x86_64-linux-gnu-g++"
GCONV_CACHE = "usr/lib/x86_64-linux-gnu/gconv/gconv-modules.cache"
SHIM = RUNTIME / "multicast_shim.c"
# Byte code is the same on every processor, and far quicker to compile natively.
X86_64_WHEELS = ("--python-platform", "x86_64-manylinux_2_35", "--compile-bytecode")
# The core to which an emulated program keeps. It must share no memory with one on another core.
CORE_VARIABLE = "PANDA_MUJOCO_EMULATED_CORE"
# QEMU's table of the `dmb` instruction that it writes for each kind of fence on aarch64.
FENCES = re.compile(rb"(?:\xbf[\x39-\x3b]\x03\xd5){16}")
NOP = b"\x1f\x20\x03\xd5"
NOTICE = (
    "emulating x86-64 for ROS 2, about 30 times slower. "
    "For full speed, install ROS 2 Jazzy or Humble and source its setup.bash."
)


def system_packages() -> dict[str, object]:
    programs = {
        "qemu-user-static": QEMU,
        "mmdebstrap": "mmdebstrap",
        "g++-x86-64-linux-gnu": COMPILER,
    }
    return {package: shutil.which(program) for package, program in programs.items()}


def set_up() -> Side:
    release = platform.freedesktop_os_release().get("VERSION_CODENAME", "stable")
    inputs = [release, GCONV_CACHE]
    step("fetching an x86-64 Python", SYSROOT / "done", inputs, lambda: make_sysroot(release))
    step("adapting Fast DDS to QEMU", SYSROOT / "shim.done", [SHIM], preload_shim)
    step(
        "installing the package's requirements for x86-64",
        EMULATED / "base.done",
        [release, lock_file("base")],
        make_environment,
    )
    qemu = Path(shutil.which(QEMU) or QEMU)
    step(
        "writing the emulated `python`",
        EMULATED / "python.done",
        [Path(__file__), f"{qemu} {qemu.stat().st_mtime}"],
        lambda: write_python(qemu),
    )
    return SIDE


def make_sysroot(release: str) -> None:
    """Unpack the host's own release for x86-64, so that both sides have the same Python."""
    remove(SYSROOT)
    call(
        *("mmdebstrap", "--variant=extract", "--mode=chrootless", "--arch=amd64"),
        *("--include=python3,libpython3-dev,libstdc++6", release, SYSROOT),
    )
    # QEMU prefers the sysroot's copy of any path, which must not hide the host's /tmp or /etc.
    for folder in SYSROOT.iterdir():
        if folder.name not in ("usr", "lib", "lib64") and not folder.is_symlink():
            remove(folder)
    for name in ("lib", "lib64"):
        if not (SYSROOT / name).exists():
            (SYSROOT / name).symlink_to(f"usr/{name}")
    for link in list(SYSROOT.rglob("*")):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            if (inside := SYSROOT / target.relative_to("/")).exists():
                link.symlink_to(os.path.relpath(inside, link.parent))
    # Once a process has a thread or shares memory, QEMU fences each load and store, which makes it
    # four times slower. The C library would share this file with every process from its start.
    (SYSROOT / GCONV_CACHE).unlink(missing_ok=True)
    standard_library = SYSROOT / f"usr/lib/python{SYSTEM_VERSION}"
    call(NATIVE.python, "-I", "-m", "compileall", "-q", "-j0", standard_library)


def preload_shim() -> None:
    """Load the shim into emulated processes alone; LD_PRELOAD would reach native children too."""
    library = "usr/lib/multicast_shim.so"
    call(COMPILER, "-xc", "-shared", "-fPIC", SHIM, "-o", SYSROOT / library)
    (SYSROOT / "etc").mkdir(exist_ok=True)
    (SYSROOT / "etc/ld.so.preload").write_text(f"/{library}\n")


def make_environment() -> None:
    remove(EMULATED)
    install(
        "base", "--target", EMULATED / f"lib/python{SYSTEM_VERSION}/site-packages", *X86_64_WHEELS
    )
    (EMULATED / "pyvenv.cfg").write_text(
        f"home = {SYSROOT}/usr/bin\ninclude-system-site-packages = false\n"
    )
    SIDE.python.parent.mkdir()
    SIDE.python.with_name("python3").symlink_to("python")
    SIDE.write_script("pytest = pytest:main")


def write_python(qemu: Path) -> None:
    """Write a `python` that becomes QEMU, keeping its process id.

    Fences order memory between cores. A program that keeps to one core needs none, so it gets a
    copy of QEMU that writes none, in which a node takes half the time.
    """
    # -0 makes this script sys.executable, so that child processes are emulated too.
    options = ["-cpu", "max", "-L", str(SYSROOT), "-0", str(SIDE.python)]
    arguments = shlex.join([*options, f"{SYSROOT}/usr/bin/python{SYSTEM_VERSION}"]) + ' "$@"'
    lines = ["#!/bin/sh"]
    unfenced, tables = FENCES.subn(16 * NOP, qemu.read_bytes())
    if tables == 1:  # Any other build of QEMU runs as it is.
        write_program(copy := EMULATED / "qemu-x86_64-one-core", unfenced)
        pinned = f'taskset -c "${CORE_VARIABLE}" {shlex.quote(str(copy))}'
        lines.append(f'[ -z "${CORE_VARIABLE}" ] || exec {pinned} {arguments}')
    lines.append(f"exec {shlex.quote(str(qemu))} {arguments}\n")
    write_program(SIDE.python, "\n".join(lines))
