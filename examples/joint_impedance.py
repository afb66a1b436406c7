"""Move with soft joints, which give way to whatever they meet."""

from panda_control import Panda

with Panda() as arm:
    arm.enable_torque()  # Only a real arm needs this.
    arm.set_gains(mode="joint_impedance", joint_stiffness=[60, 60, 60, 60, 20, 15, 10])
    goal = arm.q
    goal[0] += 0.3
    arm.move_to_joints(goal)
    print("off by", abs(arm.q - goal).max().round(4), "rad")
    arm.set_mode("tracking")
