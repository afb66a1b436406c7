"""The inertials of `link0` to `link7`, for each robot. Sources are in docs/model.md."""

import functools
from typing import NamedTuple
from xml.etree import ElementTree

from panda_core.paths import PANDA_MJCF
from panda_core.robot import FR3


class Inertial(NamedTuple):
    """In the link's frame. The tensor is about the centre: xx, yy, zz, xy, xz and yz."""

    mass: float
    center: tuple[float, ...]
    tensor: tuple[float, ...]


_FR3 = (
    (
        2.3966,
        (-0.0172, 0.0004, 0.0745),
        (0.009, 0.0115, 0.0085, 0, 0.002, 0),
    ),
    (
        2.927465,
        (4.128e-07, -0.01812513, -0.0386036),
        (0.02392732, 0.02248216, 0.006350098, 1.33179e-05, -0.0001140477, -0.001995032),
    ),
    (
        2.935537,
        (0.003182886, -0.07432216, 0.008814608),
        (0.04193895, 0.02514515, 0.06170214, 0.0002025733, 0.004077784, -0.004225216),
    ),
    (
        2.244901,
        (0.04070157, -0.004820057, -0.02897308),
        (0.02410143, 0.01974053, 0.01904449, 0.002404695, -0.002856269, -0.002104213),
    ),
    (
        2.615596,
        (-0.0459101, 0.0630493, -0.008518787),
        (0.03452998, 0.02888162, 0.04125471, 0.01322552, 0.01015143, -0.0009762834),
    ),
    (
        2.327121,
        (-0.00160396, 0.02925363, -0.0972966),
        (0.05161028, 0.0478773, 0.01642363, -0.005715173, -0.003567317, 0.01067399),
    ),
    (
        1.817038,
        (0.05971312, -0.04102947, -0.01016927),
        (0.005412334, 0.01405833, 0.01608082, 0.006193456, 0.001421929, -0.001314075),
    ),
    (
        0.6271433,
        (0.004522582, 0.008626192, -0.01616333),
        (0.0002109239, 0.0001771857, 5.993191e-05, -2.433299e-05, 4.56448e-05, 8.74407e-05),
    ),
)


@functools.cache
def link_inertials(robot: str) -> list[Inertial]:
    if robot == FR3.name:
        return [Inertial(*link) for link in _FR3]

    def numbers(element: ElementTree.Element, name: str) -> tuple[float, ...]:
        return tuple(map(float, element.attrib[name].split()))

    links = ElementTree.parse(PANDA_MJCF).findall(".//inertial")[:8]
    return [
        Inertial(numbers(link, "mass")[0], numbers(link, "pos"), numbers(link, "fullinertia"))
        for link in links
    ]
