"""How the downswing's energy passes from the legs to the club."""

from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

from golf_swing.analysis.mechanics import link_of
from golf_swing.analysis.swing import Swing
from golf_swing.model.skeleton import ROOT


class Link(NamedTuple):
    """Joules, from the top to the impact. A link's joints are those that carry its bodies."""

    gained: float
    produced: float
    absorbed: float
    passed_on: float

    @property
    def share_passed_on(self) -> float:
        """Of all that came in, was produced, or was given up."""
        return self.passed_on / max(self.passed_on + self.absorbed + max(self.gained, 0), 1e-9)


def _net_power(swing: Swing) -> np.ndarray:
    """Each motor's, less what its joint's damping takes."""
    damping = swing.skeleton.model.dof_damping[ROOT:]
    return swing.power - damping * swing.motion.dq[:, ROOT:] ** 2


def _links_of_joints(swing: Swing) -> np.ndarray:
    model = swing.skeleton.model
    return np.array([link_of(model.body(body).name) for body in model.dof_bodyid[ROOT:]])


def flows(swing: Swing) -> dict[str, np.ndarray]:
    """For each link, the joules that it has passed outwards since the first frame."""
    energy, links = swing.mechanics.energy, _links_of_joints(swing)
    work = cumulative_trapezoid(_net_power(swing), dx=1 / swing.capture.rate, axis=0, initial=0)
    received = [own - own[0] - work[:, links == name].sum(axis=1) for name, own in energy.items()]
    return {
        name: np.sum(received[outer:], axis=0) for outer, name in enumerate(list(energy)[:-1], 1)
    }


def chain(swing: Swing) -> dict[str, Link]:
    part, links, passed = swing.downswing, _links_of_joints(swing), flows(swing)
    power, step = _net_power(swing)[part], 1 / swing.capture.rate

    def change(values: np.ndarray) -> float:
        return float(values[part][-1] - values[part][0])

    def work(values: np.ndarray) -> float:
        return float(cumulative_trapezoid(values.clip(0).sum(axis=1), dx=step)[-1])

    return {
        name: Link(
            change(energy),
            work(power[:, links == name]),
            work(-power[:, links == name]),
            change(passed[name]) if name in passed else 0.0,
        )
        for name, energy in swing.mechanics.energy.items()
    }


def weakest_link(links: dict[str, Link]) -> str:
    return min(list(links)[:-1], key=lambda name: links[name].share_passed_on)


def balance(links: dict[str, Link]) -> tuple[float, float]:
    """The joints' net work, and the gain in energy, which it should equal."""
    work = sum(link.produced - link.absorbed for link in links.values())
    return work, sum(link.gained for link in links.values())
