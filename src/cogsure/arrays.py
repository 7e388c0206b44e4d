"""Names for the array types that the layers pass to each other."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A number or an array of them. Equations are written once, for both.
Values: TypeAlias = Any
Seed: TypeAlias = int | np.random.Generator | None
