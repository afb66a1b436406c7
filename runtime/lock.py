"""Regenerates runtime/locks from setup.py and runtime/requirements."""

import os
import re
import tempfile
from pathlib import Path

from runtime.side import VENV, lock_file, package_metadata
from runtime.steps import RUNTIME, call, say

HEADER = "# Written by ./run lock from setup.py and runtime/requirements. Do not edit.\n"
# lark-parser is an old name of lark, and would overwrite it.
REPLACED = ["lark-parser"]


def requirement_groups() -> dict[str, list[str]]:
    """Each input file's lines, with "." and ".[extra]" replaced by what setup.py declares."""
    metadata = package_metadata()
    declared = {f".[{extra}]": lines for extra, lines in metadata["extras"].items()}
    declared["."] = metadata["requirements"]
    return {
        path.stem: [r for line in path.read_text().splitlines() for r in declared.get(line, [line])]
        for path in sorted((RUNTIME / "requirements").glob("*.in"))
    }


def pinned_names(lock: str) -> list[str]:
    return re.findall(r"^([\w.-]+)==", lock, re.MULTILINE)


def regenerate(uv_options: list[str]) -> None:
    """Resolve all groups together, since they share .venv, then write each group's part."""
    groups = requirement_groups()
    with tempfile.TemporaryDirectory() as scratch:
        wanted, versions = Path(scratch, "wanted.in"), Path(scratch, "versions.txt")

        def resolve(lines: list[str], *options: str | Path) -> str:
            wanted.write_text("\n".join(lines))
            return call(
                *(VENV / "bin/uv", "pip", "compile", "--no-config", "--no-header", "--no-annotate"),
                *("--universal", "--python-version", "3.10", wanted, *options),
                env={"UV_SYSTEM_CERTS": "1", **os.environ},
            )

        # uv keeps the versions that it finds in its output file, unless told to upgrade.
        versions.write_text("".join(path.read_text() for path in RUNTIME.glob("locks/*.txt")))
        resolve([line for lines in groups.values() for line in lines], "-o", versions, *uv_options)
        omitted = list(REPLACED)
        for group in sorted(groups, key=lambda name: (name != "ruckig", name != "base")):
            options = [f"--no-emit-package={name}" for name in omitted]
            lock = resolve(groups[group], "--generate-hashes", "-c", versions, *options)
            pins = "".join(
                line for line in lock.splitlines(True) if line.strip("\n")[:1] not in "#"
            )
            lock_file(group).write_text(HEADER + pins)
            say(f"locked {len(set(pinned_names(pins)))} packages in runtime/locks/{group}.txt")
            if group == "base":  # Always installed, so no lock that comes after it repeats it.
                # A pin for only some Pythons may be needed on the others too.
                omitted += pinned_names(re.sub(r"(?m)^.* ; .*$", "", pins))
                omitted += [
                    re.split(r"[^\w.-]", line)[0] for line in groups[group] if line[:1].isalpha()
                ]
