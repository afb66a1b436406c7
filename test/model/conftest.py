import mujoco
import pytest

from panda_core.paths import SCENE_MJCF


@pytest.fixture
def model():
    return mujoco.MjModel.from_xml_path(str(SCENE_MJCF))


@pytest.fixture
def data(model):
    """The scene at `ready`, with everything computed."""
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("ready").id)
    mujoco.mj_forward(model, data)
    return data
