"""Small models that both the ROS-free tests and the ROS tests use."""

import pytest

from benchmarks.undamped_arm import write_undamped_arm
from panda_core.paths import PANDA_MJCF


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
