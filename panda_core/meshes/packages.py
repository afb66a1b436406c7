"""Where an installed package keeps the Panda's meshes. We ship none ourselves."""

from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from panda_core.packages import package_folders

ROS_PACKAGE = "moveit_resources_panda_description"
PYPI_PACKAGE = "example-robot-data"
_PYPI_FOLDER = "cmeel.prefix/share/example-robot-data/robots/panda_description/meshes"

# Both packages have visual/NAME.dae and collision/NAME.stl, in metres and in the link's frame.
MESH_NAMES = (*(f"link{number}" for number in range(8)), "hand", "finger")


@dataclass(frozen=True)
class MeshPackage:
    """A package's `meshes` folder, and the URI by which a URDF names that folder."""

    folder: Path
    uri: str

    def visual_file(self, name: str) -> Path:
        return self.folder / "visual" / f"{name}.dae"

    def visual_uri(self, name: str) -> str:
        return f"{self.uri}/visual/{name}.dae"


def find_mesh_package() -> MeshPackage | None:
    """The ROS package if a sourced workspace has it, else the PyPI one, else None."""
    uri = f"package://{ROS_PACKAGE}/meshes"
    packages = [MeshPackage(folder / "meshes", uri) for folder in package_folders(ROS_PACKAGE)]
    for distribution in metadata.distributions(name=PYPI_PACKAGE):
        folder = Path(str(distribution.locate_file(_PYPI_FOLDER))).resolve()
        packages.append(MeshPackage(folder, folder.as_uri()))
    for package in packages:
        if all(package.visual_file(name).is_file() for name in MESH_NAMES):
            return package
    return None


def mesh_name(link: str) -> str:
    """The mesh that draws a link or body, named without its prefix. The fingers share one."""
    return "finger" if link.endswith("finger") else link
