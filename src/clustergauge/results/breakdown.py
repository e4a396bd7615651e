"""Measures' values for each row and for each cluster, worked out when they are first read."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from clustergauge.inputs.labels import library_of
from clustergauge.kernels import Array
from clustergauge.results.frames import make_frame

Values = TypeVar("Values")


class _Lazy(Mapping[str, Values]):
    def __init__(self, sources: Mapping[str, Callable[[], Values]] | None = None) -> None:
        self._sources, self._known = dict(sources or {}), dict[str, Values]()

    def __getitem__(self, name: str) -> Values:
        if name not in self._sources:
            raise KeyError(
                f"{name} has no such values here. These do: {', '.join(self) or 'none'}."
            )
        if name not in self._known:
            self._known[name] = self._sources[name]()
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __repr__(self) -> str:
        return f"{type(self).__name__}: {', '.join(self) or 'no measure'}"

    def __getstate__(self) -> dict[str, Any]:
        """The values themselves, since what finds them cannot be pickled."""
        return vars(self) | {"_known": dict(self), "_sources": dict.fromkeys(self)}


class ByCluster(_Lazy[Mapping[Any, float]]):
    """A read-only mapping from a measure to its value for each cluster."""

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A row for each cluster, in "pandas", "polars" or "pyarrow"."""
        names = list(dict.fromkeys(name for values in self.values() for name in values))
        columns = {
            key: [values.get(name, np.nan) for name in names] for key, values in self.items()
        }
        return _indexed(columns, "cluster", names, backend)


class ByRow(_Lazy[Array]):
    """A read-only mapping from a measure to its value for each input row; NaN if left out."""

    def __init__(
        self,
        sources: Mapping[str, Callable[[], Array]] | None = None,
        ids: Callable[[], Any] = lambda: None,
    ) -> None:
        super().__init__(sources)
        self._ids = _Lazy({"ids": ids})

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A column for each measure. The input's ids are a pandas index, or else a column "id"."""
        return _indexed(dict(self), "id", self._ids["ids"], backend)


def _indexed(columns: dict[str, Any], title: str, index: Any, backend: str | None) -> Any:
    frame = make_frame(columns, backend)
    if index is None or not columns:
        return frame
    if library_of(frame) == "pandas":
        frame = frame.set_axis(index)
        is_named = library_of(index) == "pandas" or frame.index.nlevels > 1
        return frame if is_named else frame.rename_axis(title)
    keys = list(index.tolist() if hasattr(index, "tolist") else index)
    return make_frame({title: keys, **columns}, backend, labels=[title])
