"""Steer the TCP by its velocity, and then turn the last joint."""

from panda_control import Panda

with Panda() as arm:
    arm.enable_torque()  # Only a real arm needs this.
    for _ in range(20):
        arm.set_twist([0.05, 0, 0, 0, 0, 0])  # Each lapses after 0.2 s.
        arm.wait(0.05)
    for _ in range(10):
        arm.set_joint_velocity([0, 0, 0, 0, 0, 0, 0.3])
        arm.wait(0.05)
    arm.wait(0.5)
    print("at rest at", arm.pose[:3, 3].round(3))
