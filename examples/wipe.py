"""Feel for the table of pick_and_place.xml, and wipe it with 10 N."""

from panda_control import Panda, pose_at

with Panda() as arm:
    arm.grasp(allow_empty=True)
    arm.move_to_pose(pose_at(0.45, 0.0, 0.23))
    arm.tare()
    if not arm.move_until_contact([0, 0, -0.05], force=5):
        raise SystemExit("there is no table")
    x, y, z = arm.pose[:3, 3]

    arm.enable_torque()  # Only a real arm needs this.
    stiffness, press = [1000, 1000, 0, 30, 30, 30], [0, 0, -10, 0, 0, 0]
    for step in range(50):
        arm.set_target([x, y + 0.001 * step, z], stiffness, press)
        arm.wait(0.02)
    print(f"the table is at {z:.3f} m, and pushes back with {arm.wrench[2]:.1f} N")
    arm.move_linear([x, y + 0.05, z + 0.05])
