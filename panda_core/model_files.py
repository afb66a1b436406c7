"""Reads an MJCF with all the files that it includes or attaches, before MuJoCo sees any of them.

MuJoCo would follow a circle of files until the process dies. It also knows no file that is not
UTF-8 or not called .xml, and it tells the files that it is handed apart by their last names alone.
So it gets each file's text under an alias, and the references between them are rewritten.
"""

import html
import json
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import mujoco

from panda_core.errors import ModelError
from panda_core.paths import PANDA_MJCF

MAX_MODEL_BYTES = 64 * 2**20
_MOST_FILES, _DEEPEST = 1000, 50
_ARCHIVES = ".mjz", ".zip"
_NO_TEXT = ".mjb", ".usd", ".usda", ".usdc", ".usdz", *_ARCHIVES
# MuJoCo's parser takes files that an XML library refuses.
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)|<(?P<tag>[A-Za-z]\w*)(?P<fields>(?:[^>"']+|"[^"]*"|'[^']*')*)>?""", re.S
)
_FIELD = re.compile(r"""\b(\w+)\s*=\s*("[^"]*"|'[^']*')""")
_ALIAS = re.compile(r"~\d+~\.xml")


def decoded(content: bytes) -> str:
    """A byte-order mark chooses the encoding, which is otherwise UTF-8."""
    return content.decode(json.detect_encoding(content), errors="replace")


def one_line(error: Exception) -> str:
    return _ALIAS.sub("", " ".join(str(error).split()))


class Tag(NamedTuple):
    name: str
    fields: dict[str, str]
    file: Path
    """That of the package, if a scene has named it bare."""
    model: Path
    """The first file, or the attached model, that `file` is a part of."""


class ModelFiles:
    """`text` stands for the content of `path`. `tags` has every opening tag, in MuJoCo's order."""

    def __init__(self, path: Path, text: str | None = None, limit: int = MAX_MODEL_BYTES) -> None:
        self.path, self.tags = path.absolute(), list[Tag]()
        self._limit, self._bytes, self._count = limit, 0, 0
        self._aliases: dict[tuple[Path, Path], str] = {}
        self._texts: dict[str, bytes] = {}
        self._archived: dict[Path, bytes] = {}
        try:
            if path.suffix in _ARCHIVES:
                self._first = self._check_archive()
            else:
                self.text = self._read(self.path) if text is None else self._counted(text)
                self._first = self._add(self.text, self.path, self.path, self.path, ())
        except (OSError, zipfile.BadZipFile) as error:
            raise ModelError(one_line(error)) from error

    @property
    def is_urdf(self) -> bool:
        return self.path.suffix not in _ARCHIVES and [t.name for t in self.tags[:1]] == ["robot"]

    def spec(self) -> mujoco.MjSpec:
        try:
            return mujoco.MjSpec.from_file(self._first, include=self._texts or None)
        except ValueError as error:
            raise ModelError(one_line(error)) from error

    def _check_archive(self) -> str:
        """MuJoCo reads that itself."""
        with zipfile.ZipFile(self.path) as archive:
            for member in archive.infolist():
                if member.filename.lower().endswith(".xml"):
                    self._count_bytes(member.file_size)
                    self._archived[self.path / member.filename] = archive.read(member)
        for file in self._archived:
            self._add(self._read(file), file, file, file, ())
        self._texts.clear()
        return str(self.path)

    def _read(self, file: Path) -> str:
        if file in self._archived:
            return decoded(self._archived[file])
        self._count_bytes(file.stat().st_size)
        return decoded(file.read_bytes())

    def _counted(self, text: str) -> str:
        self._count_bytes(len(text))
        return text

    def _count_bytes(self, count: int) -> None:
        self._bytes += count
        if self._bytes > self._limit:
            raise ModelError(f"it is larger than the limit of {self._limit // 2**20} MB")

    def _add(self, text: str, file: Path, place: Path, model: Path, chain: tuple[Path, ...]) -> str:
        """Return the alias of `file`, which stands at `place`. `chain` has those that led to it."""
        self._count += 1
        if self._count > _MOST_FILES or len(chain) > _DEEPEST:
            raise ModelError(f"it names over {_MOST_FILES} files, or nests them {_DEEPEST} deep")
        chain = (*chain, file.resolve())

        def rewritten(match: re.Match[str]) -> str:
            if not match["tag"]:
                return match[0]
            if "\ufffd" in match["fields"]:
                line = text.count("\n", 0, match.start()) + 1
                raise ModelError(f"line {line} of {file.name} is not UTF-8; save it as that")
            pairs = _FIELD.findall(match["fields"])
            fields = {name: html.unescape(value[1:-1]) for name, value in pairs}
            self.tags.append(tag := Tag(match["tag"], fields, file, model))
            if tag.name == "option" and file == PANDA_MJCF and model != self.path:
                return ""  # MuJoCo would ignore an attached model's options with a warning.
            if tag.name in ("include", "model") and (alias := self._follow(tag, place, chain)):
                return match[0].replace(dict(pairs)["file"], f'"{html.escape(alias)}"')
            return match[0]

        text = _MARKUP.sub(rewritten, text)
        if place == model != self.path:
            text = self._with_whole_folders(text, model)
        alias = self._aliases.setdefault((place, model), f"{place}~{len(self._aliases)}~.xml")
        self._texts[alias] = text.encode(errors="replace")
        return alias

    def _follow(self, tag: Tag, place: Path, chain: tuple[Path, ...]) -> str:
        name = tag.fields.get("file", "").replace("\\", "/")
        if not name or name.lower().endswith(_NO_TEXT):
            return ""
        for file, new_place in _candidates(name, tag, place):
            if file in self._archived or os.path.isfile(file):
                if file.resolve() in chain:
                    raise ModelError(_circle(chain, file.resolve()))
                model = new_place if tag.name == "model" else tag.model
                return self._add(self._read(file), file, new_place, model, chain)
        raise ModelError(f"{tag.file.name} names '{name[:200]}', which is not a file")

    def _with_whole_folders(self, text: str, model: Path) -> str:
        """Once a model is attached, its meshes and textures no longer say where its file was."""
        folders = {"meshdir": "", "texturedir": ""}
        for tag in self.tags:
            if tag.name == "compiler" and tag.model == model:
                for kind, folder in folders.items():
                    folders[kind] = tag.fields.get(kind, tag.fields.get("assetdir", folder))
        fields = (f'{kind}="{html.escape(str(model.parent / at))}"' for kind, at in folders.items())
        setting = f"<compiler {' '.join(fields)}/>"
        head, end, tail = text.rpartition("</mujoco>")
        return f"{head}{setting}{end}{tail}" if end and "</robot>" not in tail else text


def _candidates(name: str, tag: Tag, place: Path) -> Iterator[tuple[Path, Path]]:
    """Files and their places, in MuJoCo's order. Last comes ours, as if it were the user's."""
    for folder in [tag.model.parent] * (tag.name == "include") + [place.parent]:
        yield (file := Path(os.path.normpath(folder / name))), file
    if "/" not in name:
        yield PANDA_MJCF.parent / name, place.parent / name


def _circle(chain: tuple[Path, ...], file: Path) -> str:
    names = " -> ".join(each.name for each in (*chain[chain.index(file) :], file))
    is_namesake = PANDA_MJCF.with_name(file.name).is_file()
    advice = f"; to get our {file.name}, rename yours" if is_namesake else ""
    return f"its files name each other in a circle: {names}{advice}"
