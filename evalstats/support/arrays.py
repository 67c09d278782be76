"""Names for the array types that pass between stages."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


class HasArray(Protocol):
    def __array__(self) -> NDArray[Any]: ...


#: A list, a NumPy array, or a pandas, Polars or Arrow column.
Column: TypeAlias = Sequence[Any] | HasArray
Label: TypeAlias = str | int | bool
#: A dict by model, or a data frame with a column for each.
ByModel: TypeAlias = Mapping[Any, Any] | HasArray
