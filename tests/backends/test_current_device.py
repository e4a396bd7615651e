"""CuPy runs on a current device, not on its arrays' own. A stand-in with that rule checks us."""

import threading

import array_api_compat
import array_api_strict
import numpy as np
import pytest
from sklearn import metrics as reference

import clustergauge as cg
from clustergauge import metrics

LABELS = np.arange(30) % 3
X = np.random.default_rng(0).normal(size=(30, 2)) + LABELS[:, None]
SECOND = array_api_strict.Device("device1")


@pytest.fixture
def put(monkeypatch):
    """Puts values on the second device, which gives only views unless it is current."""
    state, array_type = threading.local(), type(array_api_strict.asarray(0))
    make = array_type._new.__func__

    def entered():
        return state.__dict__.setdefault("entered", [])

    def checked(cls, values, /, device):
        assert device != SECOND or entered() or values.base is not None, "on the wrong device"
        return make(cls, values, device)

    def put(values):
        with SECOND:
            return array_api_strict.asarray(values, device=SECOND)

    for name, method in {
        "__enter__": lambda device: entered().append(device),
        "__exit__": lambda *_: entered().pop() and None,
    }.items():
        monkeypatch.setattr(type(SECOND), name, method, raising=False)
    monkeypatch.setattr(array_type, "_new", classmethod(checked))
    monkeypatch.setattr(array_api_compat, "is_cupy_namespace", lambda xp: xp is array_api_strict)
    yield put
    assert not entered()


def test_the_stand_in_objects_to_work_outside_its_device(put):
    with pytest.raises(AssertionError, match="wrong device"):
        put(X) + 1


def test_labels_are_counted_on_their_own_device(put):
    pred = np.arange(30.0) // 8
    expected = reference.adjusted_rand_score(LABELS.repeat(2), pred.repeat(2))
    assert cg.ari(put(LABELS), put(pred), weights=put([2] * 30)) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_points_are_scored_on_their_own_device(put, metric):
    measures = ["silhouette", "davies_bouldin", "dunn", "simplified_silhouette"]
    assert cg.silhouette(put(X), put(LABELS), metric=metric) == pytest.approx(
        reference.silhouette_score(X, LABELS, metric=metric)
    )
    found = cg.assess(put(X), put(LABELS), measures=measures, metric=metric)
    assert dict(found) == pytest.approx(
        dict(cg.assess(X, LABELS, measures=measures, metric=metric))
    )


def test_scikit_learns_functions_fetch_from_the_arrays_own_device(put):
    found = metrics.silhouette_score(put(X.astype(np.float32)), put(LABELS))
    assert found == pytest.approx(reference.silhouette_score(X, LABELS), rel=1e-5)
