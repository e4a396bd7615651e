"""The `metric=` option."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from clustergauge.errors import InputError, check_choice
from clustergauge.kernels import Array

MetricName: TypeAlias = str | Callable[..., float]

_ALIASES = {
    "cityblock": "manhattan",
    "l1": "manhattan",
    "l2": "euclidean",
    "matching": "hamming",
    "nan_euclidean": "euclidean",  # points with gaps are refused or left out, so they agree
    "wminkowski": "minkowski",
}
BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
METRICS = (
    *("euclidean", "manhattan", "cosine", "sqeuclidean", "precomputed", "braycurtis", "canberra"),
    *("chebyshev", "correlation", "hamming", "haversine", "mahalanobis", "minkowski", "seuclidean"),
    "gower",
    *BOOLEAN_METRICS,
    *_ALIASES,
)

SCALE_OPTIONS = {"seuclidean": "V", "mahalanobis": "VI"}
_ARRAY_OPTIONS = {
    "w": "a weight for each feature, none below 0 and not all 0",
    "V": "a variance above 0 for each feature",
    "VI": "the inverse of the features' covariance, with a row and a column for each feature",
}


@dataclass(frozen=True)
class Metric:
    """A metric under its one main name, or "callable" with its `function`."""

    name: str = "euclidean"
    options: Mapping[str, Any] = field(default_factory=dict)
    function: Callable[..., float] | None = None

    @classmethod
    def parse(cls, metric: MetricName, options: Mapping[str, Any] | None = None) -> "Metric":
        options = dict(options or {})
        if callable(metric):
            return cls("callable", options, metric)
        check_choice("metric", metric, METRICS)
        name = _ALIASES.get(metric, metric)
        options = {
            key: _read_option(key, value) for key, value in options.items() if value is not None
        }
        if name in SCALE_OPTIONS and (others := options.keys() - {SCALE_OPTIONS[name]}):
            raise InputError(
                f"The metric {name} takes only the option {SCALE_OPTIONS[name]}, "
                f"but got {', '.join(sorted(others))}."
            )
        if name == "euclidean" and options.pop("squared", False):
            name = "sqeuclidean"
        if name == "minkowski" and options in ({}, {"p": 2}, {"p": 1}):
            return cls("manhattan" if options.get("p") == 1 else "euclidean")
        if options and name in ("precomputed", "haversine", "gower"):
            raise InputError(f"The metric {name} takes no options, but got {', '.join(options)}.")
        return cls(name, options)

    @property
    def title(self) -> str:
        name = getattr(self.function, "__name__", self.name)
        return f"{name}, p={self.options['p']}" if "p" in self.options else name

    @property
    def degree(self) -> int | None:
        """The power of the points' scale in a distance. None if we must not rescale them."""
        degrees = {"euclidean": 1, "manhattan": 1, "chebyshev": 1, "minkowski": 1, "sqeuclidean": 2}
        return degrees.get(self.name)

    @property
    def takes_categories(self) -> bool:
        return self.name in ("gower", "hamming")

    @property
    def maps_to_euclidean(self) -> bool:
        is_weighted = self.name in ("euclidean", "minkowski") and self.options.get("p", 2) == 2
        return self.name in SCALE_OPTIONS or (is_weighted and self.options.keys() <= {"p", "w"})

    def linear_map(self) -> Array | None:
        """The matrix, or its diagonal, that makes distances Euclidean, if the options give one."""
        if not (self.maps_to_euclidean and (options := self.options)):
            return None
        if "VI" not in options:
            return np.asarray(options["w"] ** 0.5 if "w" in options else options["V"] ** -0.5)
        roots = np.sqrt(options["VI"].diagonal().clip(1e-300))
        squares, axes = np.linalg.eigh(
            (options["VI"] + options["VI"].T) / 2 / roots / roots[:, None]
        )
        return np.asarray(roots[:, None] * axes * np.sqrt(squares.clip(0)))

    def is_plain(self, *names: str) -> bool:
        return self.name in names and not self.options

    def check_width(self, features: int) -> None:
        """SciPy would read an array of another shape as if it had the right one."""
        for key in _ARRAY_OPTIONS.keys() & self.options.keys():
            shape = (features, features) if key == "VI" else (features,)
            if self.options[key].shape != shape:
                raise InputError(
                    f"X has {features} features, so the option {key} must have the shape {shape}, "
                    f"not {self.options[key].shape}. Pass {_ARRAY_OPTIONS[key]}."
                )


def _read_option(key: str, value: Any) -> Any:
    if key == "p" and not (isinstance(value, Real) and float(value) > 0):
        raise InputError(f"The option p must be a number above 0, not {value!r}.")
    if key not in _ARRAY_OPTIONS:
        return value
    try:
        array = np.array(value, np.float64, ndmin=2 if key == "VI" else 1)
    except (TypeError, ValueError):
        array = np.array([np.nan])
    if not (np.isfinite(array).all() and array.any() and _is_positive(key, array)):
        raise InputError(
            f"The option {key}, of shape {array.shape}, gives no distances. "
            f"Pass {_ARRAY_OPTIONS[key]}."
        )
    return array


def _is_positive(key: str, array: Array) -> bool:
    if key != "VI":
        return bool(array.min() > 0 if key == "V" else array.min() >= 0)
    if array.shape != (len(array), len(array)):
        return True  # `check_width` says what the shape should be
    eigenvalues = np.linalg.eigvalsh(array / 2 + array.T / 2)
    return bool(eigenvalues[0] >= -1e-6 * eigenvalues[-1])
