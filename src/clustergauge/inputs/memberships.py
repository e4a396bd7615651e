"""A soft clustering: each row's share in each cluster."""

from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.ids import Keyed, as_ids, example, index_of, repeated
from clustergauge.inputs.interfaces import Shape
from clustergauge.inputs.labels import MISSING, Labeling, Origin, as_objects
from clustergauge.inputs.points import read_points
from clustergauge.inputs.shapes import keyed
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import dense, is_sparse
from clustergauge.messages import Note

_ROUNDING = 1e-5  # of a sum of float32 shares, with room to spare
_REST = -1  # as HDBSCAN calls its noise


class Memberships(Shape):
    """A soft clustering, such as a mixture model's `predict_proba`.

    It stands wherever a labeling can. The soft measures use every share, and any other measure
    scores each row's likeliest cluster. Where rows sum to less than 1, as HDBSCAN's do, the rest is
    one more cluster.

    Args:
        probabilities: A matrix with a row for each row and a column for each cluster, or a dict
            from id to row. A data frame's columns name the clusters. A row with NaN has no label.

    Examples:
        >>> import clustergauge as cg
        >>> soft = cg.Memberships([[1.0, 0.0], [0.8, 0.2], [0.0, 1.0]])
        >>> round(cg.fuzzy_rand(["a", "a", "b"], soft), 4)
        0.8667
    """

    def __init__(self, probabilities: Any) -> None:
        self._ids = index_of(probabilities)
        if isinstance(probabilities, dict) and not is_sparse(probabilities):
            self._ids, probabilities, _ = keyed(probabilities, "Memberships")
        shares, self._names = _read(probabilities)
        self._shares, self._has_rest = _completed(shares)
        if self._has_rest:
            is_free = self._names.dtype.kind == "i" and _REST not in self._names
            names = self._names if is_free else as_objects(self._names)
            self._names = np.append(names, _REST if is_free else "the rest")

    def __repr__(self) -> str:
        return f"Memberships: {len(self._shares):,} rows × {len(self._names):,} clusters"

    @property
    def _notes(self) -> list[str]:
        note = Note(
            "leftover_membership",
            "Some rows' memberships sum to less than 1, so the rest was taken as one more "
            f"cluster, named {example(self._names[-1:])}.",
        )
        return [note] * self._has_rest

    @property
    def _caveats(self) -> list[str]:
        text = "Measures that need one label for each row scored its likeliest cluster."
        return [Note("likeliest_cluster", text)]

    def _as_labels(self, role: str) -> Labeling | Keyed:
        codes = np.where(np.isnan(self._shares[:, 0]), MISSING, self._shares.argmax(axis=1))
        labeling = Labeling(codes, self._names, origin=Origin(self, np.arange(len(codes))))
        return labeling if self._ids is None else Keyed(self._ids, labeling)


def _read(probabilities: Any) -> tuple[Array, Array]:
    """A new matrix, and the names of its columns."""
    try:
        points = read_points(probabilities)
    except InputError as error:
        if error.code == "not_a_matrix":
            raise InputError(
                "Memberships needs a column for each cluster, and this is one-dimensional. For the "
                "probabilities p of one of two clusters, pass np.column_stack([p, 1 - p])."
            ) from None
        raise error._prefixed("In the memberships: ") from None
    shares = np.array(dense(points.as_given()), np.float64, order="C")
    names: Any = getattr(probabilities, "column_names", getattr(probabilities, "columns", None))
    has_names = names is not None and len(names) == shares.shape[1]
    names = as_ids(names) if has_names else np.arange(shares.shape[1])
    if len(again := repeated(names)):
        raise InputError(f"Two columns of the memberships are named {example(again)}. Rename one.")
    return shares, names


def _completed(shares: Array) -> tuple[Array, bool]:
    """Rows that sum to 1, and whether that took another column."""
    sums = np.einsum("ij->i", shares)
    present = ~np.isnan(sums)
    if np.nanmin(shares, initial=0) < 0:
        row, column = np.argwhere(shares < 0)[0]
        raise InputError(
            f"Memberships cannot be negative, but row {row}, column {column} holds "
            f"{shares[row, column]:g}. For log-probabilities pass np.exp of them, and for logits "
            "scipy.special.softmax(logits, axis=1)."
        )
    if (np.abs(sums[present] - 1) > _ROUNDING).any():
        slack = _slack(shares[present])
        _refuse_wrong_sums(shares, sums, slack)
        if (sums < 1 - slack).any():
            shares = np.column_stack([shares, np.where(sums < 1 - 1e-12, 1 - sums, 0 * sums)])
            return shares / np.maximum(sums, 1)[:, None], True
    shares /= sums[:, None]
    return shares, False


def _slack(shares: Array) -> float:
    """How far a row's sum may be off, given the precision that its shares were rounded to."""
    for decimals in range(2, 6):
        scaled = shares * 10**decimals
        if (np.abs(scaled - scaled.round()) < 0.01).all():
            return min(0.5 * 10.0**-decimals * shares.shape[1], 0.03) + _ROUNDING
    mantissas = np.frexp(shares)[0]
    for bits in 8, 11:  # bfloat16 and float16, as neural networks give
        if not (np.ldexp(mantissas, bits) % 1).any():
            return 2.0**-bits + _ROUNDING
    return _ROUNDING


def _refuse_wrong_sums(shares: Array, sums: Array, slack: float) -> None:
    is_off = (np.abs(sums - 1) > slack).any()
    if is_off and shares.shape[1] > 1 and (np.abs(shares.sum(axis=0) - 1) <= slack).all():
        raise InputError(
            "The columns of the memberships sum to 1, and the rows do not, so the matrix seems "
            "transposed. Pass its transpose, .T, which has a column for each cluster."
        )
    if len(over := np.flatnonzero(sums > 1 + slack)):
        raise InputError(
            f"A row's memberships sum to 1 at most, but those of row {over[0]} sum to "
            f"{sums[over[0]]:g}. For weights, divide each row by its sum. For rows that are wholly "
            "in several groups, pass Groups([np.flatnonzero(column) for column in matrix.T])."
        )
