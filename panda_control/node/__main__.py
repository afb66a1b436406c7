from panda_core.blas import run_main

run_main("panda_control.node.node", __package__)
