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
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.kernels.matrices import Matrix, find_entries, is_sparse, without_empty_columns
from clustergauge.messages import Either, Note

_ROUNDED_ZERO = -1e-3  # as 1 less the other shares can be, in half precision
# A wide mixture's shares are exponentials of log-densities in the thousands, which float32 knows
# to two or three decimals.
_ROUNDED_SUM = 0.01
_NOISE = -1  # as HDBSCAN calls it


class Memberships(Shape):
    """A soft clustering, such as a mixture model's `predict_proba`.

    It stands wherever a labeling can. The soft measures use every share, and any other measure
    scores each row's likeliest cluster. Where rows sum to less than 1, as HDBSCAN's do, the soft
    measures count the rest as one more cluster. A row with no share at all has the noise label -1.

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
        self._listed = len(self._names)
        self._codes = _likeliest(shares)
        self._shares = _completed(shares)  # any column after those listed is the rest
        if (self._codes == self._listed).any():
            is_signed = self._names.dtype.kind == "i"
            self._names = np.append(self._names if is_signed else as_objects(self._names), [_NOISE])
            self._noise_codes = (self._listed,)

    def __repr__(self) -> str:
        return f"Memberships: {len(self._codes):,} rows × {self._listed:,} clusters"

    @property
    def _caveats(self) -> list[str]:
        text = "Measures that need one label for each row scored its likeliest cluster."
        return [Note("likeliest_cluster", text)]

    def _as_labels(self, role: str) -> Labeling | Keyed:
        origin = Origin(self, np.arange(len(self._codes)))
        labeling = Labeling(self._codes, self._names, origin=origin)
        return labeling if self._ids is None else Keyed(self._ids, labeling)


def entries_of(shares: Matrix) -> Array:
    entries: Array = shares.data if is_sparse(shares) else shares
    return entries


def row_sums(shares: Matrix, terms: Array | None = None) -> Array:
    """Of the shares, or of a term for each of their entries."""
    terms = entries_of(shares) if terms is None else terms
    if is_sparse(shares):
        return np.bincount(_row_of(shares), terms, shares.shape[0])
    return np.einsum("ij->i", terms)  # type: ignore[no-any-return]


def lead_of_likeliest(shares: Matrix) -> Array:
    """Each row's largest share, less its second largest."""
    if not is_sparse(shares):
        ordered = np.sort(shares, axis=1)
        return ordered[:, -1] - (ordered[:, -2] if ordered.shape[1] > 1 else 0)  # type: ignore[no-any-return]
    order, starts, counts = _largest_first(shares), shares.indptr[:-1], np.diff(shares.indptr)
    values = np.append(shares.data[order], [0, 0])
    return values[starts] * (counts > 0) - values[starts + 1] * (counts > 1)  # type: ignore[no-any-return]


def _row_of(shares: Matrix) -> Array:
    return np.repeat(np.arange(shares.shape[0]), np.diff(shares.indptr))


def _largest_first(shares: Matrix) -> Array:
    """The order of sparse entries that keeps each in its row."""
    return np.lexsort((-shares.data, _row_of(shares)))


def _read(probabilities: Any) -> tuple[Matrix, Array]:
    """A new matrix without negative entries, sparse if a large one was; and its columns' names."""
    try:
        given = read_points(probabilities).as_given()
    except InputError as error:
        if error.code == "not_a_matrix":
            raise InputError(
                "Memberships need a column for each cluster, and these are one-dimensional. For "
                "the probabilities p of one of two clusters, ",
                Either("pass np.column_stack([p, 1 - p]).", "add a column that holds 1 - p."),
                code="bad_memberships",
            ) from None
        raise error._prefixed("In the memberships: ") from None
    shares: Matrix = given.copy() if is_sparse(given) else np.array(given, np.float64, order="C")
    _round_up_zeros(shares)
    names: Any = getattr(probabilities, "column_names", getattr(probabilities, "columns", None))
    names = as_ids(names) if names is not None and len(names) == shares.shape[1] else None
    if names is not None and len(again := repeated(names)):
        raise InputError(f"Two columns of the memberships are named {example(again)}. Rename one.")
    if not is_sparse(shares):
        return shares, np.arange(shares.shape[1]) if names is None else names
    shares.eliminate_zeros()
    shares, used = without_empty_columns(shares)
    return shares, used.astype(np.int64) if names is None else names[used]


def _round_up_zeros(shares: Matrix) -> None:
    entries = entries_of(shares)
    if (least := np.nanmin(entries, initial=0)) <= _ROUNDED_ZERO:
        row, column = (at[0] for at in find_entries(shares, lambda each: each <= _ROUNDED_ZERO))
        raise InputError(
            "Memberships cannot be negative, but ",
            _nth("row", row),
            ", ",
            _nth("column", column),
            f" holds {shares[row, column]:g}. ",
            Either(
                "For log-probabilities pass np.exp of them, and for logits "
                "scipy.special.softmax(logits, axis=1).",
                "If they are log-probabilities or logits, save the probabilities instead.",
            ),
            code="bad_memberships",
        )
    if least < 0:
        entries.clip(0, out=entries)


def _nth(thing: str, index: int) -> Either:
    return Either(f"{thing} {index}", f"{thing} {index + 1}")


def _likeliest(shares: Matrix) -> Array:
    """Of equal shares, the first. A row with none gets the code after the last column's."""
    if is_sparse(shares):
        rows = _row_of(shares)
        codes, starts = np.zeros(shares.shape[0], np.int64), run_starts(rows)
        codes[rows[starts]] = shares.indices[_largest_first(shares)[starts]]
    else:
        codes = shares.argmax(axis=1)
    sums = row_sums(shares)
    return np.select([np.isnan(sums), sums == 0], [MISSING, shares.shape[1]], codes)


def _completed(shares: Matrix) -> Matrix:
    """Rows that sum to 1, if need be with another column."""
    sums, slack = row_sums(shares), _ROUNDED_SUM
    if (np.abs(sums - 1) > slack).any():
        slack = max(slack, _rounding_of_decimals(shares))
        _refuse_wrong_sums(shares, sums, slack)
    # Rows of zeros, which are noise, do not show that the other rows leave anything over.
    has_rest = sums < 1 - 1e-12 if ((sums > 0) & (sums < 1 - slack)).any() else sums == 0
    divisors, entries = np.where(has_rest, 1, sums), entries_of(shares)
    entries /= divisors[_row_of(shares)] if is_sparse(shares) else divisors[:, None]
    if not has_rest.any():
        return shares
    rest = np.where(has_rest, 1 - sums, 0)[:, None]
    if not is_sparse(shares):
        return np.hstack([shares, rest])
    from scipy.sparse import hstack

    return hstack([shares, type(shares)(rest)], format="csr")


def _rounding_of_decimals(shares: Matrix) -> float:
    """How far a row's sum may be off, if its shares were written with a few decimals."""
    for decimals in range(2, 5):
        scaled = entries_of(shares) * 10**decimals
        if not (np.abs(scaled - scaled.round()) > 0.01).any():
            return float(min(0.5 * 10.0**-decimals * shares.shape[1], 0.03)) + 1e-5
    return 0.0


def _refuse_wrong_sums(shares: Matrix, sums: Array, slack: float) -> None:
    is_off = (np.abs(sums - 1) > slack)[sums > 0].any()
    if is_off and shares.shape[1] > 1 and (np.abs(shares.sum(axis=0) - 1) <= slack).all():
        raise InputError(
            "The columns of the memberships sum to 1, and the rows do not, so the matrix seems "
            "transposed. ",
            Either("Pass its transpose, .T,", "Save its transpose,"),
            " which has a column for each cluster.",
            code="bad_memberships",
        )
    if len(over := np.flatnonzero(sums > 1 + slack)):
        raise InputError(
            "A row's memberships sum to 1 at most, but those of ",
            _nth("row", over[0]),
            f" sum to {sums[over[0]]:g}. For weights, divide each row by its sum. For rows that "
            "are wholly in several groups, ",
            Either(
                "pass Groups([np.flatnonzero(column) for column in matrix.T]).",
                "list an id and a group on each row, and pass --overlapping.",
            ),
            code="bad_memberships",
        )
