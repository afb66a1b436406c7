from sim_com_node.node import main

main()
