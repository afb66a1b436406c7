from panda_core.blas import run_main

run_main("golf_swing.cli", __package__)
