"""Fills the cache of meshes ahead of time."""

import sys

from panda_core.errors import ModelError
from panda_core.meshes.cache import cache_file, load_meshes
from panda_core.meshes.simplified import load_simplified


def main() -> None:
    try:
        load_meshes()
        load_simplified()
    except ModelError as error:
        sys.exit(f"Cannot prepare the Panda's meshes: {error}")
    if not cache_file().is_file():
        sys.exit(f"Cannot write {cache_file()}")
    print(f"The Panda's meshes are in {cache_file()}")


if __name__ == "__main__":
    main()
