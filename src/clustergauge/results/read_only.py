"""Keeps the mappings in a result from being changed."""

from typing import Any


class ReadOnly(dict[Any, Any]):
    """A dictionary that cannot be changed, yet can be pickled."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("Results are read-only.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnly, (dict(self),)


def protect_mappings(result: object) -> None:
    for name, value in vars(result).items():
        if isinstance(value, dict):
            object.__setattr__(result, name, ReadOnly(value))
