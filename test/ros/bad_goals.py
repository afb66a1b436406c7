"""Goals that no server of ours may accept from an arm at its ready pose, with their causes."""

from arm_probe import JOINT1, point, trajectory
from builtin_interfaces.msg import Time
from control_msgs.msg import JointTolerance

from panda_core.robot import ARM_JOINTS, READY

NAN = float("nan")


def _stamped(stamp, message):
    message.header.stamp = stamp
    return message


BAD_GOALS = {
    "each once": {"message": trajectory(point(1, READY), names=[*ARM_JOINTS[:6], "elbow"])},
    "points, not 0": {"message": trajectory()},
    "6 positions": {"message": trajectory(point(1, READY[:6]))},
    "must be finite": {"message": trajectory(point(1, READY * NAN))},
    "has efforts": {"message": trajectory(point(1, READY, effort=[1.0] * 7))},
    "times must rise": {"message": trajectory(point(1, READY), point(1, READY))},
    "velocity must be zero": {"message": trajectory(point(1, READY, [0.1] * 7))},
    "outside its range": {"message": trajectory(point(9, READY + 3 * JOINT1))},
    "above its limit": {"message": trajectory(point(0.2, READY + JOINT1))},
    "accelerate at": {"message": trajectory(point(0.1, READY + 0.1 * JOINT1))},
    "would jump": {"message": trajectory(point(0, READY + 0.1), point(2, READY))},
    "s ago": {"message": _stamped(Time(nanosec=1), trajectory(point(0.001, READY)))},
    "use_sim_time": {"message": _stamped(Time(sec=2**31 - 1), trajectory(point(1, READY)))},
    "no arm joint": {
        "message": trajectory(point(1, READY)),
        "path_tolerance": [JointTolerance(name="elbow", position=0.1)],
    },
}


def assert_all_rejected(arm, server):
    with arm.graph.reports(server) as reports:  # A refusal is reported at once.
        for cause, goal in BAD_GOALS.items():
            reports.clear()
            assert not arm.send(**goal).accepted, cause
            arm.graph.wait_for(
                lambda cause=cause: reports and cause in reports[-1].get("last_refusal", "")
            )
