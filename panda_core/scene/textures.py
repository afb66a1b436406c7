"""An object's textures travel inside its MJCF, each as a PNG in a `<text>` with the file's name."""

import base64
import hashlib
import io
import logging
import math
import os
import zipfile
from pathlib import Path

import mujoco
import numpy as np

from panda_core.errors import ModelError
from panda_core.meshes.store import cached, file_for
from panda_core.model_files import MAX_MODEL_BYTES, one_line

_LONGEST_SIDE = 1024  # Pixels. An object with over four textures shares four such squares out.
_MOST_PIXELS = 2**26  # Of all of an object's, as MuJoCo holds them.
_PREFIX = "texture-"
_SKYBOX = mujoco.mjtTexture.mjTEXTURE_SKYBOX

_logger = logging.getLogger(__name__)


class Textures:
    """Puts `count` images into `spec`."""

    def __init__(self, spec: mujoco.MjSpec, count: int) -> None:
        self._spec = spec
        self._side = min(_LONGEST_SIDE, int(2 * _LONGEST_SIDE / math.sqrt(count or 1)))

    def material(self, content: bytes) -> str:
        """The name of one that shows this image file, or an empty one if that is unreadable."""
        if (name := self.file(content)) and not self._spec.material(name):
            self._spec.add_texture(name=name, file=name, type=mujoco.mjtTexture.mjTEXTURE_2D)
            self._spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
        return name

    def file(self, content: bytes, grid: tuple[int, int] = (1, 1)) -> str:
        """Its name in the spec. Its width and height stay multiples of `grid`."""
        try:
            png = cached(
                file_for("textures_1", content, repr((self._side, grid)).encode()),
                lambda: {"png": np.frombuffer(_as_png(content, self._side, grid), np.uint8)},
                lambda arrays: arrays["png"].tobytes(),
            )
        except ModelError as error:
            _logger.warning("A texture is left out, since %s.", error)
            return ""
        name = f"{_PREFIX}{hashlib.sha256(png).hexdigest()[:32]}.png"
        if not self._spec.text(name):
            self._spec.add_text(name=name, data=base64.b64encode(png).decode())
        return name


def embed_textures(spec: mujoco.MjSpec, model: Path) -> None:
    """Those of the MJCF or the archive `model`. One that cannot be read is left out."""
    textures = Textures(spec, sum(len(_files_of(texture)) for texture in spec.textures))

    def embedded(name: str, texture: mujoco.MjsTexture) -> str:
        if not name or spec.text(name):
            return name
        name = name.replace("\\", "/")
        inside = Path(texture.compiler.texturedir.replace("\\", "/"))
        path = model.parent / inside / (Path(name).name if spec.strippath else name)
        content = _archived(model, path.name) or (os.path.isfile(path) and path.read_bytes())
        if not content:
            _logger.warning("The texture %s is missing.", path)
            return ""
        rows, columns = texture.gridsize.tolist()
        return textures.file(content, (max(columns, 1), max(rows, 1)))

    pixels = 0
    for texture in list(spec.textures):
        count = len(_files_of(texture))
        texture.name = texture.name or Path(texture.file.replace("\\", "/")).stem
        texture.file, texture.content_type = embedded(texture.file, texture), ""
        texture.cubefiles = [embedded(name, texture) for name in texture.cubefiles]
        is_kept = len(_files_of(texture)) == count and texture.type != _SKYBOX
        if is_kept and pixels + (own := _pixels(spec, texture)) <= _MOST_PIXELS:
            pixels += own
        else:
            if is_kept:
                _logger.warning("The texture %s is left out, as it is too large.", texture.name)
            for material in spec.materials:
                material.textures = ["" if n == texture.name else n for n in material.textures]
            spec.delete(texture)
    if zipfile.is_zipfile(model):
        spec.texturedir = "/"  # Or MuJoCo would look for the new names in the archive alone.


def load_textures(spec: mujoco.MjSpec, into: mujoco.MjSpec) -> None:
    """Give `into` the files that `spec` carries, so that it can be compiled with its textures."""
    files = {
        text.name: base64.b64decode(text.data)
        for text in spec.texts
        if text.name.startswith(_PREFIX)
    }
    if files:
        into.assets = {**into.assets, **files}


def _pixels(spec: mujoco.MjSpec, texture: mujoco.MjsTexture) -> int:
    """As many as MuJoCo may hold of it. A PNG's width and height are its bytes 16 to 24."""
    headers = (base64.b64decode(spec.text(name).data[:32])[16:] for name in _files_of(texture))
    sizes = [divmod(int.from_bytes(header, "big"), 2**32) for header in headers]
    width, height = max(sizes or [(texture.width, texture.height)], key=math.prod)
    is_flat = texture.type == mujoco.mjtTexture.mjTEXTURE_2D
    return width * (height if is_flat else max(height, 6 * width))


def _archived(model: Path, name: str) -> bytes:
    """MuJoCo too finds an archive's files by their last names."""
    if zipfile.is_zipfile(model):
        with zipfile.ZipFile(model) as archive:
            for member in archive.infolist():
                if Path(member.filename).name == name and member.file_size <= MAX_MODEL_BYTES:
                    return archive.read(member)
    return b""


def _files_of(texture: mujoco.MjsTexture) -> list[str]:
    return [name for name in (texture.file, *texture.cubefiles) if name]


def _as_png(content: bytes, side: int, grid: tuple[int, int]) -> bytes:
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(content)).convert("RGB")
    except Exception as error:  # Each of Pillow's readers fails in its own ways.
        raise ModelError(f"it is no image, or damaged ({one_line(error)[:100]})") from None
    if (factor := side / max(image.size)) < 1:
        width, height = (
            cells * math.ceil(length / cells * factor)
            for length, cells in zip(image.size, grid, strict=True)
        )
        image = image.resize((width, height), reducing_gap=2)
    image.save(png := io.BytesIO(), "PNG", compress_level=3, icc_profile=None)
    return png.getvalue()
