from panda_core.blas import run_main

run_main("panda_tools.identify.cli", __package__)
