"""Small models and data that tests in several folders use."""

import os

import numpy as np
import pytest

from benchmarks.undamped_arm import write_undamped_arm
from panda_control.trajectory import Trajectory
from panda_core.paths import PANDA_MJCF


@pytest.fixture(autouse=True)
def _leaves_no_real_time_priority():
    """With it, every later test would stall the ROS tests beside it for a second at a time."""
    yield
    if os.sched_getscheduler(0) in (os.SCHED_FIFO, os.SCHED_RR):
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        pytest.fail("the test has left its process with a real-time priority")


@pytest.fixture(scope="session")
def write_model(tmp_path_factory):
    def write(*parts):
        path = tmp_path_factory.mktemp("model") / "model.xml"
        path.write_text(f"<mujoco>{''.join(parts)}</mujoco>")
        return str(path)

    return write


@pytest.fixture(scope="session")
def undamped_arm(tmp_path_factory):
    return write_undamped_arm(tmp_path_factory.mktemp("model") / "arm.xml")


@pytest.fixture(scope="session")
def panda_with_ball(write_model):
    return write_model(
        f'<include file="{PANDA_MJCF}"/>',
        """<worldbody>
          <body name="ball" pos="2 0 1"><freejoint/><geom size="0.02" mass="0.1"/></body>
        </worldbody>""",
    )


@pytest.fixture(scope="session")
def unstable_model(write_model):
    """A spring too stiff for the time step, at rest until its motor disturbs it."""
    return write_model(
        """<option timestep="0.001" gravity="0 0 0"/>
        <worldbody><body>
          <joint name="spring" type="slide" stiffness="4.1e6"/><geom size="0.1" mass="1"/>
        </body></worldbody>
        <actuator><motor joint="spring" ctrlrange="-1 1"/></actuator>"""
    )


@pytest.fixture(scope="session")
def moveit_plans():
    """MoveIt's own output. A row holds the time, and 7 positions, velocities and accelerations."""
    if not (path := os.environ.get("MOVEIT_TRAJECTORIES")):
        pytest.skip("set MOVEIT_TRAJECTORIES to an .npz file of MoveIt's plans")
    with np.load(path) as plans:
        return [Trajectory(rows[:, 0], rows[:, 1:].reshape(-1, 3, 7)) for rows in plans.values()]


@pytest.fixture(scope="session")
def drawer_scene(write_model):
    """The demo's, with a drawer, a camera, and a lamp of 2 kg that hangs from a sensor."""
    return write_model(
        f'<include file="{PANDA_MJCF.with_name("pick_and_place.xml")}"/>',
        """<worldbody>
          <camera name="above" pos="0.7 -0.1 0.9" euler="0.2 0.1 0.5"/>
          <body name="box" pos="0 1 0.5">
            <joint name="drawer" type="slide" axis="1 0 0" range="0 0.3"/>
            <geom type="box" size="0.1 0.1 0.05"/>
          </body>
          <body name="lamp" pos="0 -1 1">
            <joint name="swing" axis="1 0 0"/>
            <geom size="0.05" pos="0 0 -0.2" mass="2"/><site name="hook"/>
          </body>
        </worldbody>
        <sensor>
          <force site="hook"/><torque site="hook"/><gyro site="hook"/><accelerometer site="hook"/>
        </sensor>""",
    )
