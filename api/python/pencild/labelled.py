"""Fields for xarray and dask, which are imported only when they are asked for."""

from typing import Any

import numpy as np

from .errors import Document
from .indexing import AXIS_NAMES


class _Boxes:
    """A field as dask needs it. Dask would first copy one that has a `copy` method."""

    def __init__(self, field: Any) -> None:
        self._field, self.shape, self.dtype = field, field.shape, field.dtype
        self.ndim = len(self.shape)

    def __getitem__(self, index: object) -> Any:
        return self._field[index]


def data_array(field: Any, facts: Document, chunks: Any) -> Any:
    import xarray

    if chunks is None:
        values = field.download()
    else:
        import dask.array

        values = dask.array.from_array(_Boxes(field), chunks, name=False, fancy=False)
    labels = {axis: np.array(at, float) for axis, at in facts.get("coordinates", {}).items()}
    if facts.get("time") is not None:
        labels["time"] = np.array(facts["time"], float)
    return xarray.DataArray(values, labels, (*AXIS_NAMES, "lane")[: values.ndim], facts["name"])
