"""What `loadModel` gets, beside Pinocchio on the scene's own URDF."""

import ctypes
import platform

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

from panda_core.description import robot_description
from panda_core.scene import Scene

TO_1E_9 = {"atol": 1e-9, "rtol": 0}


def whole_arm(scene):
    """With the tool, and any fingers locked where they start."""
    model = pin.buildModelFromXML(robot_description(scene, with_world=False))
    opened = np.r_[np.zeros(7), np.full(model.nq - 7, 0.04)]
    return pin.buildReducedModel(model, list(range(8, model.njoints)), opened)


def random_states(model):
    random = np.random.default_rng(0)
    for _ in range(20):
        yield (
            random.uniform(model.lowerPositionLimit, model.upperPositionLimit),
            random.normal(size=7),
        )


@pytest.mark.parametrize("tool", ["hand", "pen.xml", "none"])
def test_a_pandas_library(serve, tmp_path, tool):
    client = serve(tool=tool).connect()
    architecture = {"x86_64": 0, "aarch64": 3}[platform.machine()]
    assert client.call("load_model_library", architecture=architecture, system=1) == "error"
    assert client.call("load_model_library", architecture=architecture) == "success"
    (tmp_path / "model.so").write_bytes(client.extra)
    library, state = ctypes.CDLL(str(tmp_path / "model.so")), client.read()

    def call(name, shape, *arguments):
        arrays = [np.array(each, order="C") for each in arguments] + [np.empty(shape[::-1])]
        library[name](*(a.ctypes if a.ndim else ctypes.c_double(a) for a in arrays))
        return arrays[-1].T

    model = whole_arm(Scene("panda.xml", tool=tool))
    data, load = model.createData(), (state["m_ee"], state["F_x_Cee"])
    for q, dq in random_states(model):
        for number, link in enumerate([*(f"link{n}" for n in range(1, 9)), "hand_tcp"], 1):
            frame, tip = model.getFrameId(f"panda_{link}"), [state["F_T_EE"]] * (number == 9)
            pin.framesForwardKinematics(model, data, q)
            assert_allclose(call(f"O_T_J{number}", (4, 4), q, *tip), data.oMf[frame], **TO_1E_9)
            for name, axes in ("O", pin.LOCAL_WORLD_ALIGNED), ("Ji", pin.LOCAL):
                ours = call(f"{name}_J_J{number}", (6, 7), *[q] * (number > 1), *tip)
                theirs = pin.computeFrameJacobian(model, data, q, frame, axes)
                assert_allclose(ours, theirs, **TO_1E_9)
        gravity = pin.computeGeneralizedGravity(model, data, q).copy()
        coriolis = pin.rnea(model, data, q, dq, np.zeros(7)) - gravity
        assert_allclose(call("g_NE", (7,), q, state["O_ddP_O"], *load), gravity, **TO_1E_9)
        assert_allclose(call("c_NE", (7,), q, dq, state["I_ee"], *load), coriolis, **TO_1E_9)
        mass = call("M_NE", (7, 7), q, state["I_ee"], *load)
        assert_allclose(mass, pin.crba(model, data, q), **TO_1E_9)


def test_an_fr3s_urdf(serve):
    client = serve(robot="fr3").connect()
    assert client.call("get_robot_model") == "success"
    assert client.extra.count(b"<position_based_velocity_limits deceleration_limit=") == 7
    served, state = pin.buildModelFromXML(client.extra.decode()), client.read()
    tool = pin.Inertia(float(state["m_ee"]), *(state[n].astype(float) for n in ("F_x_Cee", "I_ee")))
    served.inertias[7] += served.frames[served.getFrameId("link8")].placement.act(tool)
    model = whole_arm(Scene("panda.xml", robot="fr3"))
    for q, dq in random_states(model):
        ours, theirs = (pin.rnea(each, each.createData(), q, dq, dq) for each in (served, model))
        assert_allclose(ours, theirs, atol=1e-5)
