"""How stiffly a simulated golfer holds a posture."""

import numpy as np

from golf_swing.model.skeleton import ROOT, Skeleton

# N·m/rad and N·m·s/rad, for each joint whose name holds the key.
_GAINS = {
    "lumbar": (1800, 40),
    "thoracic": (1500, 30),
    "neck": (100, 3),
    "girdle": (700, 12),
    "shoulder": (700, 12),
    "shoulder_rotation": (250, 4),
    "elbow": (400, 7),
    "forearm": (120, 2),
    "wrist": (200, 3),
    "hip": (1800, 40),
    "hip_rotation": (600, 10),
    "knee": (1800, 30),
    "ankle": (300, 5),
    "ankle_flexion": (900, 14),
}


def gains(skeleton: Skeleton) -> tuple[np.ndarray, np.ndarray]:
    """Stiffness and damping, for each motor."""
    stiffness, damping = (
        skeleton.vector({name: pair[kind] for name, pair in _GAINS.items()})[ROOT:]
        for kind in (0, 1)
    )
    return stiffness, damping
