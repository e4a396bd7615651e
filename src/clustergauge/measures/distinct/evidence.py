"""What the tests of points and of graphs both find."""

from typing import NamedTuple

from clustergauge.kernels import Array

LEVEL = 0.05  # the highest chance that one cloud, however it was cut, is called several clusters


class Evidence(NamedTuple):
    pairs: Array  # the codes of two neighbouring clusters in each row
    p_values: Array  # of each pair, allowing for the number of clusters
    groups: Array  # for each cluster, a number that it shares with those that it is joined to
    by_necks: bool = False  # whether a graph was tested as one of near neighbours
