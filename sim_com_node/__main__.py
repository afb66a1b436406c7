from panda_core.blas import run_main

run_main("sim_com_node.node", __package__)
