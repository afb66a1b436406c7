from panda_bridge.guard.node import main

main()
