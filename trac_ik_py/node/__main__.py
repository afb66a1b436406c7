from panda_core.blas import run_main

run_main("trac_ik_py.node.node", __package__)
