"""Keeps compiled kernels on disk. A fault of the disk costs a compilation, never a score."""

import hashlib
import inspect
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class CheckedCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, which by itself fails on a full disk and runs whatever its files hold."""

    _cache_file: Any

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _SealedFiles(self._cache_file, _sources(inspect.getfile(function)))

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index too
            super().save_overload(signature, compiled)


class _SealedFiles:
    """Seals machine code with a checksum, and with what it was compiled from and for.

    The index can point to another entry's file, after a write that failed or two at once.
    """

    def __init__(self, files: Any, sources: bytes) -> None:
        self._files, self._sources = files, sources
        self.flush = files.flush

    def save(self, key: Any, code: Any) -> None:
        entry = dumps((key, code))
        self._files.save(key, (self._seal(entry), entry))

    def load(self, key: Any) -> Any:
        seal, entry = self._files.load(key) or (None, b"")
        if seal != self._seal(entry):
            return None
        saved_key, code = pickle.loads(entry)
        return code if saved_key == key else None

    def _seal(self, entry: bytes) -> bytes:
        return hashlib.sha256(self._sources + entry).digest()


@cache
def _sources(file: str) -> bytes:
    """A digest of a kernel's folder and of this one, whose functions it may have inlined."""
    files = [path for own in (file, __file__) for path in sorted(Path(own).parent.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()
