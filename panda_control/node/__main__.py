from panda_control.node.node import main

main()
