"""What all compiled code shares: compiling and caching, spatial maths, dynamics and random numbers.

It needs NumPy and numba alone, so the IK library can use it where there is no MuJoCo.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
# Inside a kernel a record's fields are attributes, which NumPy's own types cannot express.
Record = Any
Records = Any
