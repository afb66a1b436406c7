from trac_ik_py.node.node import main

main()
