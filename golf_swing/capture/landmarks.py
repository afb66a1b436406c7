"""Where markers sit on the reference man, and what common marker sets call them."""

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from golf_swing.errors import CaptureError
from golf_swing.model.anatomy import SEGMENTS, SIDES, Vector, mirrored
from panda_core.spelling import nearest

CLUB, CLUB_HEAD, IGNORE = "club", "club_head", "ignore"
_LARGEST_MAPPING = 2**16


class Landmark(NamedTuple):
    """`doubt` is how far from `place` a marker may well be, in metres."""

    body: str
    place: Vector
    doubt: float


# Labels are those of Plug-in Gait, Gears, OptiTrack's Baseline, and CAST or Qualisys.
# In a label, `~` stands for L or R, and `#` for Left or Right.
# fmt: off
_MIDDLE = {
    "sacrum": ("pelvis", (-0.125, 0, 0.09), 0.02, "SACR Sacrum WaistBack"),
    "c7": ("thorax", (-0.075, 0, 0.21), 0.02, "C7 CV7"),
    "upper_back": ("thorax", (-0.1, 0, 0.17), 0.03, "BackTop SpineTop TV2"),
    "t10": ("thorax", (-0.115, 0, 0), 0.03, "T10 TV10 TV7 T8"),
    "clavicle": ("thorax", (0.05, 0, 0.17), 0.02, "CLAV SJN"),
    "sternum": ("thorax", (0.11, 0, 0.02), 0.03, "STRN SXS Chest"),
    "head_top": ("head", (0.01, 0, 0.26), 0.03, "HeadTop"),
    "forehead": ("head", (0.11, 0, 0.19), 0.03, "HeadFront SGL"),
    "head_side": ("head", (0, 0, 0.19), 0.1, "HeadSide"),  # It may be on either.
}
_PAIRED = {
    "asis": ("pelvis", (0.055, 0.125, 0.085), 0.02, "~ASI ~ASIS ~IAS ~FWT Waist~Front"),
    "psis": ("pelvis", (-0.12, 0.055, 0.1), 0.02, "~PSI ~PSIS ~IPS ~BWT Waist~Back"),
    "waist": ("pelvis", (0.02, 0.165, 0.07), 0.03, "Waist# Waist~"),
    "back": ("thorax", (-0.125, 0.09, 0.04), 0.04, "Back# Back~ ~BAK ~SIA"),
    "temple": ("head", (0.075, 0.06, 0.2), 0.03, "~FHD ~AH Head~"),
    "back_of_head": ("head", (-0.065, 0.06, 0.19), 0.03, "~BHD ~PH"),
    "shoulder": ("girdle", (0, 0.165, 0.035), 0.015, "~SHO ~ShoulderTop ~SAE ~CAJ ~ACR"),
    "shoulder_back": ("girdle", (-0.09, 0.12, 0.01), 0.04, "~ShoulderBack"),
    "upper_arm": ("upper_arm", (-0.015, 0.048, -0.15), 0.05, "~UPA ~UArmHigh ~Arm ~UA"),
    "elbow": ("upper_arm", (0, 0.045, -0.28), 0.015, "~ELB ~ElbowOut ~HLE"),
    "inner_elbow": ("upper_arm", (0, -0.045, -0.28), 0.015, "~MELB ~ElbowIn ~HME"),
    "forearm": ("forearm", (0, 0.035, -0.15), 0.05, "~FRM ~FRA ~FArm"),
    "wrist": ("forearm", (0, 0.03, -0.25), 0.02, "~WristTop"),
    "thumb_side_of_wrist": ("forearm", (0.035, 0, -0.265), 0.015, "~WRA ~WristIn ~RSP"),
    "finger_side_of_wrist": ("forearm", (-0.035, 0, -0.265), 0.015, "~WRB ~WristOut ~USP"),
    "hand": ("hand", (0.005, 0.025, -0.075), 0.02, "~FIN ~HandOut ~HM2"),
    "trochanter": ("thigh", (0, 0.085, -0.01), 0.02, "~FTC ~GTR"),
    "thigh": ("thigh", (0.02, 0.07, -0.24), 0.07, "~THI ~Thigh ~TH ~ThighFrontLow"),
    "knee": ("thigh", (0, 0.06, -0.42), 0.015, "~KNE ~KneeOut ~FLE"),
    "inner_knee": ("thigh", (0, -0.06, -0.42), 0.015, "~KNM ~MKNE ~KneeIn ~FME"),
    "shin": ("shank", (0.02, 0.04, -0.22), 0.08, "~TIB ~Shin ~SK ~ShinFrontHigh"),
    "ankle": ("shank", (0, 0.045, -0.43), 0.015, "~ANK ~AnkleOut ~FAL"),
    "inner_ankle": ("shank", (0, -0.04, -0.425), 0.015, "~MED ~MANK ~AnkleIn ~TAM"),
    "heel": ("foot", (-0.08, 0, -0.035), 0.02, "~HEE ~Heel ~HeelBack ~FCC"),
    "toe": ("foot", (0.14, 0, -0.03), 0.025, "~TOE ~FM2 ~ForefootMid ~ToeTip"),
    "inner_toe": ("foot", (0.14, -0.05, -0.04), 0.025, "~ToeIn ~FM1 ~MT1 ~ForefootIn"),
    "outer_toe": ("foot", (0.12, 0.06, -0.04), 0.025, "~ToeOut ~FM5 ~MT5 ~ForefootOut"),
}
# fmt: on


def plain(label: str) -> str:
    return re.sub(r"[\W_]", "", label.lower())


def _tables() -> tuple[dict[str, Landmark], dict[str, str]]:
    rows: dict[str, tuple[str, Vector, float, str]] = dict(_MIDDLE)
    for side, sign in SIDES.items():
        for name, (body, place, doubt, labels) in _PAIRED.items():
            own_body = body if body in SEGMENTS else f"{side}_{body}"
            own_labels = labels.replace("~", side[0]).replace("#", side)
            rows[f"{side}_{name}"] = own_body, mirrored(place, sign), doubt, own_labels
    known = {plain(label): name for name, row in rows.items() for label in [name, *row[3].split()]}
    return {name: Landmark(*row[:3]) for name, row in rows.items()}, known


LANDMARKS, _KNOWN = _tables()


def _without_subject(label: str) -> str:
    return plain(re.sub(r"^[^:]*:(?=\D)", "", label))


def roles(labels: list[str], mapping_file: Path | None) -> list[str]:
    """For each label a landmark, `club`, `club_head` or `ignore`; empty if it is not known."""
    found = [_KNOWN.get(_without_subject(label), "") for label in labels]
    for label, role in (_read_mapping(mapping_file) if mapping_file else {}).items():
        places = [
            i for i, own in enumerate(labels) if plain(label) in (plain(own), _without_subject(own))
        ]
        if not places:
            raise CaptureError(
                f"{mapping_file} names the marker '{label}'; {_nearest(label, labels)}"
            )
        for place in places:
            found[place] = role
    return found


def _read_mapping(path: Path) -> dict[str, str]:
    if path.stat().st_size > _LARGEST_MAPPING:
        raise CaptureError(f"{path} is larger than the limit of {_LARGEST_MAPPING // 1024} kB")
    try:
        # Every value stays text, so that a marker may be called 1 or NO.
        mapping = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise CaptureError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    if not isinstance(mapping, dict) or not all(isinstance(role, str) for role in mapping.values()):
        raise CaptureError(f"{path} must have a line such as `HIP1: left_asis` for each marker")
    allowed = {plain(role): role for role in (*LANDMARKS, CLUB, CLUB_HEAD, IGNORE)}
    for role in mapping.values():
        if plain(role) not in allowed:
            raise CaptureError(
                f"{path} names the landmark '{role}'; {_nearest(role, [*allowed.values()])}"
            )
    return {label: allowed[plain(role)] for label, role in mapping.items()}


def _nearest(name: str, known: list[str]) -> str:
    return f"there is none, and the nearest are {nearest(name, known, 5)}"
