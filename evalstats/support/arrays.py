"""Names for the array types that pass between stages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
#: A list, a NumPy array, or a pandas or Polars series.
Column: TypeAlias = Any
Label: TypeAlias = str | int | bool
