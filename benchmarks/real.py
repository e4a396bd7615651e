"""Real points, of 20,000 rows each. They are fetched on first use, and kept in your cache folder.

fashion    Fashion-MNIST: Xiao, Rasul and Vollgraf (2017), MIT licence
fashion50  its first 50 principal components
letters    Letter Recognition: Frey and Slate (1991), CC BY 4.0
text       all-MiniLM-L6-v2 embeddings of Debian's package summaries, with their sections as classes

The first three come from Debian's packages, so fetching needs apt.
"""

import gzip
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from case import Unavailable
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

ROWS = 20_000
FOLDER = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "clustergauge-benchmarks"
ENCODER = "Xenova/all-MiniLM-L6-v2"


def points(rows, name, labels):
    """The points of a set, and its "classes" or "kmeans"."""
    found = _load(name)
    return found["X"][:rows], found[labels][:rows]


def jittered(rows, name, k):
    """More rows than the set has, as copies with a little noise, and their k-means clusters."""
    X, generator = _load(name)["X"], np.random.default_rng(0)
    X = generator.normal(X[generator.integers(len(X), size=rows)], 0.1 * X.std(axis=0))
    return X, _kmeans(X, k)


@cache
def _load(name):
    if not (path := FOLDER / f"{name}.npz").exists():
        try:
            X, classes, kmeans = _MAKERS[name]()
        except (ImportError, OSError, subprocess.CalledProcessError) as error:
            raise Unavailable(f"{name} could not be fetched: {error}") from error
        FOLDER.mkdir(parents=True, exist_ok=True)
        np.savez(path, X=X, classes=np.unique(classes, return_inverse=True)[1], kmeans=kmeans)
    return dict(np.load(path))


def _kmeans(X, k):
    return KMeans(k, n_init=1, max_iter=30, random_state=0).fit_predict(X)


def _from_debian(package, read, *names):
    """Some files of a package, which is unpacked but not installed."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["apt-get", "download", package], cwd=folder, check=True, capture_output=True
        )
        subprocess.run(["dpkg-deb", "--extract", *Path(folder).glob("*.deb"), folder], check=True)
        return [read(next(Path(folder).rglob(name))) for name in names]


@cache
def _fashion():
    files = "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"
    images, classes = _from_debian("dataset-fashion-mnist", _read_idx, *files)
    pixels = (images[:ROWS].reshape(ROWS, -1) / 255).astype(np.float32)
    components = PCA(50, random_state=0).fit_transform(pixels)
    return pixels, components, classes[:ROWS], _kmeans(components, 20)


def _read_idx(path):
    """Four bytes that end in the number of axes, the length of each axis, and then the bytes."""
    content = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def _letters():
    import rdata

    def read(path):
        return rdata.read_rda(path, default_encoding="ascii")["LetterRecognition"]

    (frame,) = _from_debian("r-cran-mlbench", read, "LetterRecognition.rda")
    classes, X = frame.pop("lettr").astype(str), frame.to_numpy(float)
    return X, classes, _kmeans(X, 26)


def _text():
    from email.parser import HeaderParser

    listing = subprocess.check_output(["apt-cache", "dumpavail"], encoding="utf-8")
    packages = map(HeaderParser().parsestr, listing.split("\n\n"))
    known = [(each["Description"], each["Section"]) for each in packages]
    known = [pair for pair in known if all(pair)]
    if len(known) < ROWS:
        raise Unavailable("text needs Debian's list of packages. Run apt-get update.")
    order = np.random.default_rng(0).permutation(len(known))[:ROWS]
    summaries, sections = zip(*(known[index] for index in order), strict=True)
    X = _embed(summaries)
    return X, sections, _kmeans(X, 50)


def _embed(sentences):
    """The mean of each sentence's token vectors, at length 1."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(32)
    model = InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx"))
    tokens = [each.ids for each in tokenizer.encode_batch(list(sentences))]
    lengths, X = np.array([*map(len, tokens)]), np.empty((len(tokens), 384), np.float32)
    for length in np.unique(lengths):  # sentences of one length need no padding
        rows = np.flatnonzero(lengths == length)
        for batch in np.array_split(rows, len(rows) // 128 + 1):
            ids = np.array([tokens[row] for row in batch])
            feed = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            X[batch] = model.run(None, {"input_ids": ids, **feed})[0].mean(axis=1)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


_MAKERS = {
    "fashion": lambda: (_fashion()[0], *_fashion()[2:]),
    "fashion50": lambda: _fashion()[1:],
    "letters": _letters,
    "text": _text,
}
