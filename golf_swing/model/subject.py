"""Who swings what."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from panda_core.errors import ParameterError

HEIGHTS, MASSES, CLUB_LENGTHS = (1.0, 2.3), (15.0, 250.0), (0.5, 1.4)


class Club(NamedTuple):
    """In metres, kg, kg·m² (the head's, about its upright axis) and degrees."""

    length: float
    shaft_mass: float
    head_mass: float
    head_inertia: float
    loft: float
    lie: float
    restitution: float


CLUBS = {
    "driver": Club(1.15, 0.065, 0.200, 5.0e-4, 10.5, 52.0, 0.83),
    "3-wood": Club(1.09, 0.070, 0.215, 3.0e-4, 15.0, 55.0, 0.81),
    "7-iron": Club(0.94, 0.110, 0.270, 2.5e-4, 33.0, 61.0, 0.78),
    "wedge": Club(0.90, 0.120, 0.300, 2.8e-4, 54.0, 63.0, 0.75),
}


@dataclass(frozen=True)
class Subject:
    """`proportions` stretches single lengths, named in `anatomy.LENGTHS`, beyond `height`."""

    height: float = 1.80
    mass: float = 78.0
    left_handed: bool = False
    club: Club | None = CLUBS["driver"]
    proportions: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        checks = [("height", self.height, HEIGHTS, "m"), ("mass", self.mass, MASSES, "kg")]
        if self.club:
            checks.append(("the club's length", self.club.length, CLUB_LENGTHS, "m"))
        for name, value, (low, high), unit in checks:
            if not low <= value <= high:
                raise ParameterError(
                    f"{name} must be from {low:g} to {high:g} {unit}, not {value:g}"
                )

    @property
    def lead(self) -> str:
        """The side nearer the target."""
        return "right" if self.left_handed else "left"

    @property
    def trail(self) -> str:
        return "left" if self.left_handed else "right"

    @property
    def forward(self) -> int:
        """The sign of y towards the target."""
        return -1 if self.left_handed else 1

    def with_club_length(self, length: float) -> "Subject":
        return replace(self, club=self.club and self.club._replace(length=length))
