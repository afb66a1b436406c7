"""Prints what setup.py declares, as JSON, without building anything in the checkout."""

import json

from setuptools import Distribution  # isort: skip (it supplies distutils)
from distutils.core import run_setup

if __name__ == "__main__":
    package: Distribution = run_setup("setup.py", stop_after="init")
    declared = {
        "requirements": package.install_requires,
        "extras": package.extras_require,
        "scripts": package.entry_points["console_scripts"],
    }
    print(json.dumps(declared))
