"""Gives our own programs one BLAS thread.

Our matrices are small, and between two calls OpenBLAS's other threads spin, which takes a core
from the control loop. It reads their number only when NumPy loads it.
"""

import importlib
import os
import sys
from typing import NoReturn

_CHOICES = "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "OMP_NUM_THREADS"


def one_thread() -> dict[str, str]:
    """What to add to a program's environment: nothing, if the user has chosen a number."""
    return {} if any(map(os.environ.get, _CHOICES)) else {_CHOICES[0]: "1"}


def run_main(module: str, package: str | None) -> NoReturn:
    """Run a module's `main` for `python -m package`.

    Python imports the package first. If that has loaded NumPy, the process starts again.
    """
    if (setting := one_thread()) and package in sys.orig_argv:
        os.environ.update(setting)
        if "numpy" in sys.modules:
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    sys.exit(importlib.import_module(module).main())
