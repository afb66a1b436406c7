"""Make the arm weightless for a while, to guide it by hand, and print where it was left."""

from panda_control import Panda

with Panda() as arm:
    arm.enable_torque()  # Only a real arm needs this.
    arm.set_mode("floating")
    try:
        arm.wait(2)
    finally:
        arm.set_mode("tracking")
    print("left at", arm.q.round(3))
