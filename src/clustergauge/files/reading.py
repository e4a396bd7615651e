"""The settings for reading the files of a job."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read. Each of the first five holds one value for every file, or one for each."""

    id: Sequence[str] = ()
    format: Sequence[str] = ()
    header: Sequence[str] = ()
    encoding: Sequence[str] = ()
    sheet: Sequence[str] = ()
    missing_values: Sequence[str] | None = None
    decimal: str | None = None
    by_position: bool = False
    each_file: bool = False
    flatten: bool = False
    features: Sequence[str] = ()
    categories: Sequence[str] = ()
    metric: str = "euclidean"  # it says whether the points are distances, or may hold text

    pairs: Sequence[str] = ()  # the columns of one end of each link or edge, then the other's
    directed: bool = False
    links: bool = False  # whether the clusterings are pairs of ids or linkage matrices
    tree: bool = False  # whether they are surely the latter
    threshold: float | None = None
    clusters: int | None = None
    overlapping: bool = False
    memberships: bool = False
