from panda_core.blas import run_main

run_main("panda_bridge.node.node", __package__)
