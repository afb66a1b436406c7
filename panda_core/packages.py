"""Finds ROS packages and their files, with or without ROS."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree


def package_folders(name: str, around: Sequence[Path] = ()) -> Iterator[Path]:
    """The package's folders, the likeliest first. `around` are those of a file that names it."""
    return filter(os.path.isdir, _candidates(name, around))


def resolve_uri(uri: str, folder: Path = Path()) -> Path:
    """The file that a path, a `file://` or a `package://` names from `folder`. It may not exist."""
    if not uri.startswith("package://"):
        return folder / uri.removeprefix("file://")
    package, _, inside = uri.removeprefix("package://").partition("/")
    around = [folder.resolve(), *folder.resolve().parents]
    folders = *package_folders(package, around), *(parent / package for parent in around)
    return next(filter(os.path.isfile, (each / inside for each in folders)), Path(uri))


def _candidates(name: str, around: Sequence[Path]) -> Iterator[Path]:
    packages = [folder for folder in around if _package_name(folder)]
    yield from (folder for folder in packages if _package_name(folder) == name)
    for prefix in _search_path("AMENT_PREFIX_PATH"):
        yield prefix / "share" / name
    for root in _search_path("ROS_PACKAGE_PATH"):
        yield from _packages_below(root, name)
        yield root / name
    # A copy without its package.xml, then a neighbour in the same repository.
    yield from (folder for folder in around if folder.name == name)
    for package in packages[:1]:
        neighbours = sorted(package.parent.glob("*/package.xml"))
        yield from (xml.parent for xml in neighbours if _package_name(xml.parent) == name)


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _packages_below(root: Path, name: str) -> Iterator[Path]:
    for folder, children, files in os.walk(root):
        children[:] = sorted(child for child in children if not child.startswith("."))
        if "package.xml" in files:
            children.clear()
            if _package_name(Path(folder)) == name:
                yield Path(folder)


def _package_name(folder: Path) -> str:
    try:
        return ElementTree.parse(folder / "package.xml").findtext("name", "").strip()
    except (OSError, ElementTree.ParseError):
        return ""
