from panda_core.blas import run_main

run_main("panda_bridge.guard.node", __package__)
