import pytest

from panda_core.paths import EXAMPLES_DIR, SHARE_DIR
from panda_tools.demo import placing


@pytest.mark.parametrize(("seed", "speed"), [(0, 0.3), (1, 0.5), (2, 1), (3, 1), (4, 1), (5, 1)])
def test_the_cube_lands_on_the_mark(seed, speed):
    assert placing.miss_without_ros(seed, speed) < placing.TOLERANCE


def test_the_readme_shows_the_ten_lines_that_are_tested():
    script = (EXAMPLES_DIR / "pick_and_place.py").read_text()
    assert script in (SHARE_DIR / "README.md").read_text()
    assert len([line for line in script.splitlines() if line]) == 10
