"""Short arrays of integers take a shortcut, in NumPy or in compiled code that is already loaded."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clustergauge as cg
from clustergauge.kernels import sizes

LABELS = st.integers(-3, 9) | st.sampled_from([-(2**63), 2**63 - 1, 500])


@pytest.mark.parametrize("loaded", [False, True])
@given(st.lists(st.tuples(LABELS, st.integers(-2, 4)), min_size=1), st.sampled_from(["i1", "i8"]))
def test_the_shortcut_gives_the_same_table_and_scores_whatever_is_loaded(loaded, rows, dtype):
    truth, pred = (list(side) for side in zip(*rows, strict=True))
    arrays = np.array(truth), np.array(pred, dtype)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizes, "PRICE_OF_COMPILING", 0 if loaded else np.inf)
        table, scores = cg.Contingency._of_small(*arrays), [cg.ari(*arrays), cg.nmi(*arrays)]
    assert scores == [cg.ari(truth, pred), cg.nmi(truth, pred)]
    assert (table is None) == (max(truth) - min(truth) > 1000) or max(truth) == 500
    if table is not None:
        assert set(table._by_label()) == {(*pair, count) for pair, count in Counter(rows).items()}
        assert (table.total, table.clusters.dtype) == (len(rows), dtype)
        assert table.class_sizes.tolist() == [truth.count(each) for each in sorted(set(truth))]
