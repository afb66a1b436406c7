"""Weigh the cube of pick_and_place.xml, and declare it as the payload."""

from panda_control import CollisionError, Panda, pose_at

with Panda() as arm:
    opening = arm.open(wait=False)  # The hand opens on the way.
    arm.move_to_pose(pose_at(0.5, -0.15, 0.3))
    opening.wait()
    arm.tare()
    arm.move_linear([0.5, -0.15, 0.22])
    arm.grasp()
    arm.move_linear([0.5, -0.15, 0.3])
    mass = max(-arm.wrench[2] / 9.81, 0)
    arm.set_payload(mass)
    print(f"it weighs {mass:.2f} kg")
    try:
        arm.move_linear([0.5, -0.15, 0.21], speed=0.02, touch=["table"], collision_force=8)
    except CollisionError as collision:
        print(f"it met the table at {collision.position[2]:.3f} m")
    arm.open()
    arm.set_payload(0)
