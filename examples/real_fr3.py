"""Lifts the hand of a real FR3 by 5 cm and lowers it again, with no ROS."""

import argparse

from panda_control import Panda

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("address", help="the robot's, or 127.0.0.1 for panda-fci")
parser.add_argument("--no-realtime", action="store_true", help="run on an ordinary kernel")
options = parser.parse_args()

with Panda.connect(options.address, speed=0.1, realtime=not options.no_realtime) as arm:
    print(arm)
    input("Take the user stop in your hand, and press Enter to move. ")
    start = arm.pose
    arm.move_linear(start[:3, 3] + [0, 0, 0.05])
    arm.move_linear(start)
