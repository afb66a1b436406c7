from panda_bridge.node.node import main

main()
