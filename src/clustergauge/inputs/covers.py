"""Labels read as groups, where a row may be in none of them or in several."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from clustergauge.inputs.groups import Overlapping, RowIn
from clustergauge.inputs.labels import Labeling, position_of
from clustergauge.inputs.weights import Weights, count_rows
from clustergauge.kernels import Array


@dataclass(frozen=True, eq=False)
class Cover:
    """The groups of one side. None is empty."""

    members: Any  # a sparse matrix of rows by groups, in CSR form
    names: Array
    weights: Weights | None

    @classmethod
    def of(cls, labeling: Labeling, weights: Weights | None) -> "Cover":
        """From labels that were selected as groups."""
        from scipy.sparse import csr_array

        codes, names = labeling.codes, labeling.names
        counts = (codes != _code_of(RowIn.NO_GROUP, labeling)).astype(np.int64)
        groups = codes[counts > 0]
        if overlaps(labeling):
            assert labeling.origin is not None
            several = codes == _code_of(RowIn.SEVERAL, labeling)
            spelled_out = labeling.origin.shape.members[labeling.origin.rows[several]]
            counts[several] = np.diff(spelled_out.indptr)
            groups = np.repeat(codes, counts)
            groups[np.repeat(several, counts)] = spelled_out.indices
        used = Labeling(groups, names).compact()
        entries = np.ones(len(groups), bool), used.codes, np.r_[0, np.cumsum(counts)]
        return cls(csr_array(entries, (len(codes), len(used.names))), used.names, weights)

    @cached_property
    def sizes(self) -> Array:
        if self.weights is None:
            return np.bincount(self.members.indices, minlength=len(self.names))
        sizes: Array = self.weights.values @ self.members
        return sizes

    @cached_property
    def groups_per_row(self) -> Array:
        return np.asarray(np.diff(self.members.indptr))

    def count_rows(self) -> dict[str, int]:
        return {
            "in_no_group": count_rows(self.weights, self.groups_per_row == 0),
            "in_several_groups": count_rows(self.weights, self.groups_per_row > 1),
        }


def overlaps(labeling: Labeling | None) -> bool:
    return bool(labeling and labeling.origin and isinstance(labeling.origin.shape, Overlapping))


def _code_of(name: RowIn, labeling: Labeling) -> int:
    code = position_of(labeling.names, name)
    return -1 if code is None else code
