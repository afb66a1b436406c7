"""Where pylibfranka is not installed, the loop's process finds a stand-in for it."""

import importlib.util
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module", autouse=True)
def library():
    usual = sys.path[:]
    if not importlib.util.find_spec("pylibfranka"):
        sys.path.append(str(Path(__file__).with_name("stand_in")))
    yield
    sys.path[:] = usual
