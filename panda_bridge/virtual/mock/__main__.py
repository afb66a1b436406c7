from panda_bridge.virtual.mock.node import main

main()
