"""How kernels are compiled, kept on disk and called, and what they may use inside."""

import hashlib
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps
from numba.extending import intrinsic

from clustergauge.kernels import Array
from clustergauge.kernels.pool import pass_was_abandoned


class CheckedCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, which by itself fails on a full disk and runs whatever its files hold."""

    _cache_file: Any

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _SealedFiles(self._cache_file, _sources())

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
def _sources() -> bytes:
    """A digest of all the kernels' code, since one may have inlined functions of any other."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()


# Compiles on a thread of its own, so that Ctrl-C works at once.
#
# LLVM ignores the signal for seconds on end, and loses it if it arrives during a callback.


def compile_interruptibly(compile_for: Callable[[Any], Any], signature: Any) -> Any:
    if global_compiler_lock.is_locked():  # by this thread: one kernel calls another
        return compile_for(signature)
    compiled: Future[Any] = Future()
    brake = _Brake()

    def work() -> None:
        try:
            with global_compiler_lock, event.install_listener("numba:run_pass", brake):
                compiled.set_result(compile_for(signature))
        except BaseException as error:
            compiled.set_exception(error)

    try:
        try:
            threading.Thread(target=work, name="clustergauge-compiler").start()
        except RuntimeError:  # Python is about to exit, or has no thread to spare
            work()
        while not pass_was_abandoned():
            try:
                return compiled.result(timeout=0.05)
            except TimeoutError:
                continue
        raise CancelledError
    finally:
        brake.applied = True


class _Unwanted(BaseException):
    """Numba would take an `Exception` for a fault in the kernel, and remember it."""


class _Brake(event.Listener):  # type: ignore[misc]
    """Ends a compilation that nobody waits for between two steps, where it is safe to."""

    applied = False

    def on_start(self, step: Any) -> None:
        if self.applied:
            raise _Unwanted

    def on_end(self, step: Any) -> None:
        pass


Function = TypeVar("Function", bound=Callable[..., Any])

INTERPRETED = bool(numba.config.DISABLE_JIT)


def kernel(*, reorder_sums: bool = False) -> Callable[[Function], Function]:
    """Compile on first use, without the GIL. `reorder_sums` lets a sum use vector lanes."""
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "nsz"} if reorder_sums else False,
    }

    def decorate(function: Function) -> Function:
        if INTERPRETED:
            return _interpreted(function)
        compiled = numba.njit(**options)(function)
        compiled.compile = partial(compile_interruptibly, compiled.compile)
        with suppress(RuntimeError, OSError):  # there is nowhere to keep a cache
            compiled._cache = CheckedCache(function)
        return cast(Function, compiled)

    return decorate


def _interpreted(function: Function) -> Function:
    @wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # hashes overflow on purpose
            return function(*arguments)

    return cast(Function, run)


def inner(*, reorder_sums: bool = False) -> Callable[[Function], Function]:
    """As `kernel`, for a function that only kernels call. The caller's cache holds the code."""
    compiler = numba.njit(
        error_model="numpy",
        fastmath={"reassoc", "contract", "nsz"} if reorder_sums else False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
    return cast(Callable[[Function], Function], compiler)


# Hints that fetch rows into the cache before a kernel reads them.

_LINE = 64  # bytes
_AHEAD = 4096


@kernel()
def prefetch_beyond(values: Array, row: int) -> None:
    """It is only a hint, so it may safely point past the end of `values`."""
    length = values.shape[1] * values.itemsize
    for offset in range(0, min(length, _AHEAD), _LINE):
        _prefetch(values, row * length + max(length, _AHEAD) + offset)


@kernel()
def prefetch_row(values: Array, row: int) -> None:
    """For a pass that jumps from one short row to another."""
    length = values.shape[1] * values.itemsize
    _prefetch(values, row * length)
    _prefetch(values, row * length + length - 1)


@kernel()
def prefetch_listed(values: Array, rows: Array, index: int) -> None:
    """For a pass over `values[rows]` that has reached `index`."""
    length = values.shape[1] * values.itemsize
    row = rows[min(index + 1 + min(_AHEAD // (2 * length), 8), len(rows) - 1)]
    for offset in range(0, min(length, _AHEAD) + _LINE, _LINE):
        _prefetch(values, row * length + offset)


def _typed_prefetch(typing: Any, values: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(values)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, to_read, keep_close, as_data])

    return types.void(values, types.intp), generate


_prefetch = (lambda values, offset: None) if INTERPRETED else intrinsic(_typed_prefetch)
