from panda_core.blas import run_main

run_main("panda_bridge.virtual.mock.node", __package__)
