"""The example with concave meshes."""

import runpy

import numpy as np

from panda_control import Panda
from panda_core.paths import EXAMPLES_DIR


def test_five_objects_go_from_the_bin_into_the_bowl(tmp_path):
    example = runpy.run_path(str(EXAMPLES_DIR / "clear_bin.py"))
    with Panda.simulated(speed=1) as arm:
        heights = example["set_up"](arm, tmp_path)
        before = np.array([arm.world.pose(name)[:3, 3] for name in heights]) - example["BIN"]
        example["clear_bin"](arm, heights)
        bowl = arm.world.pose("bowl")
        after = np.array([arm.world.pose(name)[:3, 3] for name in heights]) - bowl[:3, 3]
        assert len(heights) == 5 and arm.world.pose("mug")[2, 2] > 0.99
    np.testing.assert_allclose(bowl[:3, 3], example["BOWL"], atol=0.005)
    for places in before, after:  # Within the walls, off the ground, and well below the rim.
        assert (np.linalg.norm(places[:, :2], axis=1) < 0.13).all()
        assert ((places[:, 2] > 0.003) & (places[:, 2] < 0.045)).all()
