"""Expand xacro with ROS's own library, and find packages for it without ROS."""

import io
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from panda_core.packages import package_folders
from panda_core.spelling import nearest
from trac_ik_py.errors import UrdfError

_LOCK = threading.Lock()  # The library keeps its state in globals.


def expand_xacro(xml: str | bytes, path: Path | None, arguments: Mapping[str, object]) -> str:
    """Return the URDF that `xml` expands to. Includes are relative to `path`, its file."""
    try:
        import xacro
    except ImportError:
        raise UrdfError("reading xacro needs the xacro package: pip install xacro") from None
    file = os.path.abspath(path) if path else None
    mappings = _Arguments(arguments)
    with _LOCK, _finding_packages_from(file):
        xacro.init_stacks(file)
        try:
            document = xacro.parse(
                xml.lstrip() if isinstance(xml, str) else io.BytesIO(xml.lstrip())
            )
            xacro.process_doc(document, mappings=mappings)
            expanded = str(document.toxml())
        except Exception as error:  # An expression may raise anything.
            where = (xacro.filestack or [file])[-1] or "the text"
            raise UrdfError(f"xacro failed in '{where}': {_cause(error)}") from None
    for name in arguments.keys() - mappings.known:
        names = nearest(name, mappings.known, 3)
        raise UrdfError(f"the xacro has no argument '{name}'; the nearest are {names}")
    return expanded


def find_package(name: str, file: str | None) -> str:
    """Return the folder of the ROS package that `file` refers to as `$(find name)`."""
    for folder in package_folders(name, Path(file).parents if file else ()):
        return str(folder.absolute())
    raise UrdfError(
        f"package '{name}' is not around the file, on AMENT_PREFIX_PATH or on ROS_PACKAGE_PATH; "
        "source its workspace, or add its folder to ROS_PACKAGE_PATH"
    )


class _Arguments(dict[str, str]):
    """Notes the names that xacro asks for, since a misspelt one would give another robot."""

    def __init__(self, values: Mapping[str, object]) -> None:
        super().__init__(
            (name, str(value).lower() if isinstance(value, bool) else str(value))
            for name, value in values.items()
        )
        self.known: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.known.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.known.add(name)
        return super().__getitem__(name)


@contextmanager
def _finding_packages_from(file: str | None) -> Iterator[None]:
    """Stand in for the library's package search, which needs ROS and has no hook."""
    from xacro import substitution_args

    original = substitution_args._eval_find
    find = cache(lambda name: find_package(name, file))
    substitution_args._eval_find = substitution_args._eval_dict["find"] = find
    try:
        yield
    finally:
        substitution_args._eval_find = substitution_args._eval_dict["find"] = original


def _cause(error: BaseException) -> str:
    inner: Any = error
    while inner is not None:
        if isinstance(inner, UrdfError):
            return str(inner)
        if type(inner).__name__ == "ArgException":
            return f"argument '{inner}' has no default, so it must be given"
        inner = getattr(inner, "exc", None)
    return " ".join(str(error).split()) or type(error).__name__
