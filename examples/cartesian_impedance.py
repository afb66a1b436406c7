"""Draw a circle with the TCP on a soft spring."""

from math import cos, sin, tau

from panda_control import Panda

with Panda() as arm:
    arm.enable_torque()  # Only a real arm needs this.
    arm.set_gains(linear_stiffness=800, angular_stiffness=30)
    x, y, z = arm.pose[:3, 3]
    for step in range(1, 21):
        angle = tau * step / 20
        arm.set_target([x, y + 0.04 * sin(angle), z - 0.04 * (1 - cos(angle))])
        arm.wait(0.1)
    arm.wait(0.5)
    print("back at", arm.pose[:3, 3].round(3))
