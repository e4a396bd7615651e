"""Keeps the mappings in a result from being changed."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class ReadOnly(dict[Any, Any]):
    """A dictionary that cannot be changed, yet can be pickled."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("Results are read-only.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnly, (dict(self),)


class ByKey(Mapping[Key, Value]):
    """Lets a result be read as the mapping that it holds in `_values`."""

    _values: Mapping[Key, Value]

    def __getitem__(self, key: Key) -> Value:
        return self._values[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def protect_mappings(result: object) -> None:
    for name, value in vars(result).items():
        if isinstance(value, dict):
            object.__setattr__(result, name, ReadOnly(value))
