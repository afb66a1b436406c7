from panda_bridge.mock.node import main

main()
