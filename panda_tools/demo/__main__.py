from panda_core.blas import run_main

run_main("panda_tools.demo.cli", __package__)
