"""Names for the kinds of array that the packages pass to one another."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Events: TypeAlias = NDArray[np.float32]
"""One row an event and one column a channel or marker. May be read-only, in either memory order."""

Floats: TypeAlias = NDArray[np.floating]
Integers: TypeAlias = NDArray[np.integer]
Mask: TypeAlias = NDArray[np.bool_]
