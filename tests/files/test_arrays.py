"""NumPy's and MATLAB's files, and label images."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from clustergauge.errors import InputError
from clustergauge.files import read
from clustergauge.files.database import open_database
from clustergauge.files.formats import read_table
from clustergauge.files.source import File
from clustergauge.files.table import FileRequest

LABELS = [3, 3, 1, 2, 1, 1]
POINTS = np.arange(12.0).reshape(6, 2) / 4
IMAGE = np.reshape(LABELS, (2, 3))


def saved(name, **arrays):
    if name.endswith(".mat"):
        savemat(name, arrays)
    elif name.endswith(".npz"):
        np.savez_compressed(name, **arrays)
    else:
        np.save(name, *arrays.values())
    return name


def labels(*sources, **options):
    return [found.tolist() for found in read(*sources, **options).labels.values()]


each_file = pytest.mark.parametrize("name", ["t.npy", "t.npz", "t.mat"])
each_bundle = pytest.mark.parametrize("name", ["t.npz", "t.mat"])


@each_file
@pytest.mark.parametrize("shape", [(6,), (1, 6), (6, 1), (1, 6, 1)])
def test_a_single_row_or_column_is_a_labeling(name, shape):
    assert labels(saved(name, y=np.reshape(LABELS, shape))) == [LABELS]


@each_file
@pytest.mark.parametrize("type", [np.float32, np.float64, str])
def test_nan_is_missing(name, type):
    (found,) = labels(saved(name, y=np.array([1.5, np.nan, 2]).astype(type)))
    assert [label is None for label in found] == [False, True, False]


@each_bundle
@pytest.mark.parametrize("labeling", [(), ("y",)])
def test_named_arrays_are_labels_and_points(name, labeling):
    saved(name, X=POINTS, y=LABELS, k=3, centers=POINTS[:3])
    data = read(*(f"{name}:{key}" for key in labeling), points=f"{name}:X")
    assert [found.tolist() for found in data.labels.values()] == [LABELS] * len(labeling)
    np.testing.assert_array_equal(data.points, POINTS)
    assert labels(f"{name}:*") == [LABELS]


@each_bundle
def test_arrays_that_differ_in_case_are_kept_apart(name):
    saved(name, X=POINTS, x=np.arange(6) / 2, Y=LABELS, y=LABELS[::-1])
    assert labels(f"{name}:y", f"{name}:Y") == [LABELS[::-1], LABELS]
    assert read(points=f"{name}:x").points.ravel().tolist() == [0, 0.5, 1, 1.5, 2, 2.5]


@each_bundle
@pytest.mark.parametrize(
    ("labeling", "points", "message"),
    [
        ("", None, r"Say which array .* X \(2, 6\)"),
        (":z", None, 'no array "z"'),
        (":y", ":X", "transpose"),
        (":X", None, "--flatten"),
    ],
)
def test_named_arrays_are_never_guessed(name, labeling, points, message):
    saved(name, X=POINTS.T, y=LABELS)
    with pytest.raises(InputError, match=message):
        read(name + labeling, points=points and name + points)


@each_bundle
def test_a_truncated_bundle_is_refused(name):
    os.truncate(saved(name, y=np.arange(99.0)), Path(name).stat().st_size - 30)
    with pytest.raises(InputError, match="not a whole"):
        read(name)


def test_objects_in_npz_are_refused_only_when_asked_for():
    saved("t.npz", y=LABELS, names=np.array(list("abcdef"), object))
    assert labels("t.npz:y") == [LABELS]
    with pytest.raises(InputError, match="never loaded"):
        read("t.npz:names")


def test_a_mat_file_of_version_4_is_told_by_its_name():
    savemat("t.mat", {"y": LABELS}, format="4")
    assert labels("t.mat") == [LABELS]


def test_sparse_points_stay_sparse():
    sparse.save_npz("x.npz", sparse.csc_array(POINTS))
    saved("t.mat", X=sparse.csc_array(POINTS), y=LABELS)
    for points in ("x.npz", "t.mat:X"):
        np.testing.assert_array_equal(read("t.mat:y", points=points).points.toarray(), POINTS)


def test_matlab_has_structs_cells_and_doubles_for_ids(save):
    cells = np.array(["T cell", "", "B"], object)
    saved("t.mat", id=[3.0, 2.0, 1.0], run={"kind": cells, "code": np.array(["a", "bb", "a"])})
    save("t.csv", "id,c\n1,x\n2,y\n3,z\n")
    found = labels("t.csv:c", "t.mat:run.kind", "t.mat:run.code", id="id")
    assert found == [["x", "y", "z"], ["B", None, "T cell"], ["a", "bb", "a"]]


@pytest.mark.parametrize("start", ["MATLAB 7.3 MAT-file, Platform", "# Created by Octave 9"])
def test_other_kinds_of_mat_file_say_how_to_save_again(save, start):
    with pytest.raises(InputError, match="'-v7'"):
        read(save("t.mat", start.ljust(200)))


@each_file
@pytest.mark.parametrize("shape", [(2, 3), (1, 3, 2)])
def test_a_label_image_needs_flatten(name, shape):
    saved(name, y=IMAGE.reshape(shape))
    with pytest.raises(InputError, match="--flatten"):
        read(name)
    assert labels(name, flatten=True) == [LABELS]


@each_bundle
def test_the_channels_of_an_image_are_its_features(name):
    saved(name, y=IMAGE, X=POINTS.reshape(2, 3, 2), other=IMAGE.T)
    data = read(f"{name}:y", points=f"{name}:X", flatten=True)
    assert data.labels["y"].tolist() == LABELS
    np.testing.assert_array_equal(data.points, POINTS)
    with pytest.raises(InputError, match="do not line up"):
        read(f"{name}:y", f"{name}:other", flatten=True)


@pytest.mark.parametrize(
    ("name", "other", "message"),
    [("t.npy", IMAGE.T, r"\(2, 3\) and p.npy has \(3, 2\)"), ("t.mat", LABELS, "column by column")],
)
def test_images_that_may_not_line_up_are_refused(name, other, message):
    names = saved(name, y=IMAGE), saved("p.npy", y=other)
    with pytest.raises(InputError, match=message):
        read(*names, flatten=True)
    assert labels(name, saved("p.npy", y=np.asfortranarray(IMAGE)), flatten=True) == [LABELS] * 2


def test_a_plain_labeling_follows_an_image_row_by_row():
    data = read(saved("t.npy", y=IMAGE), saved("p.npy", y=LABELS), flatten=True)
    assert [found.tolist() for found in data.labels.values()] == [LABELS] * 2
    assert data.notes == ("p.npy was taken to follow t.npy row by row.",)


def test_a_scratch_copy_is_not_left_mapped(save):
    save("x.gz", gzip.compress(Path(saved("x.npy", X=POINTS)).read_bytes()))
    with open_database() as database:
        table = read_table(FileRequest(database, File("x.gz"), for_points=True))
        assert not isinstance(table.matrices[""](), np.memmap)
