"""Builds a Dask graph in time linear in its tasks, which a web of `dask.delayed` calls is not."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias
from uuid import uuid4

import dask
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from clustergauge.inputs.dask_blocks import Block, on_block

FAN_IN = 8

Key: TypeAlias = Any
"""Stands for a task's result."""


class TaskGraph:
    def __init__(self) -> None:
        self._token = uuid4().hex
        self._tasks: dict[Key, tuple[Any, ...]] = {}
        self._sources: list[Any] = []

    def adopt(self, delayed: Any) -> Key:
        self._sources.append(delayed)
        return delayed.key

    def add(self, work: Callable[..., Any], *inputs: Key | list[Key]) -> Key:
        """The task `work(*inputs)`. It may be run twice, so it must not change its inputs."""
        # The scheduler learns how long each kind of task takes from the first part of its key.
        kind = getattr(work, "func", work).__name__.strip("_")
        key = (f"{kind}-{self._token}", len(self._tasks))
        self._tasks[key] = (work, *inputs)
        return key

    def add_on(self, block: Block, work: Callable[..., Any], *before: Key) -> Key:
        """The task `work(*before, *inputs)`, on a block of the inputs."""
        partitions = list(map(self.adopt, block.partitions))
        return self.add(partial(on_block, work, block.rows, block.cuts), partitions, *before)

    def share(self, value: Any) -> Key:
        """A value that many tasks need, which is then sent to each worker only once."""
        return self.add(partial(_shared, value))

    def reduce(self, combine: Callable[[list[Any]], Any], keys: Sequence[Key]) -> Key:
        """Combine results a few at a time, in a fixed order."""
        while len(keys) > 1:
            groups = (list(keys[at : at + FAN_IN]) for at in range(0, len(keys), FAN_IN))
            keys = [self.add(combine, group) for group in groups]
        return keys[0]

    def compute(self, key: Key) -> Any:
        """Run on the active scheduler, and fetch this one result."""
        return self._delayed([key])[0].compute()

    def persist(self, keys: list[Key]) -> list[Any]:
        """Run, and leave these results with the workers, for later graphs to adopt."""
        return list(dask.persist(*self._delayed(keys), optimize_graph=False))

    def _delayed(self, keys: list[Key]) -> list[Any]:
        name = f"result-{self._token}"
        graph = HighLevelGraph.from_collections(name, self._tasks, self._sources)
        return [Delayed(key, graph, layer=name) for key in keys]


def reduce_blocks(
    blocks: list[Block], work: Callable[..., Any], combine: Callable[[list[Any]], Any]
) -> Any:
    graph = TaskGraph()
    return graph.compute(graph.reduce(combine, [graph.add_on(block, work) for block in blocks]))


def map_reduce(
    start: Callable[[TaskGraph], list[Key]], work: Callable[..., Any], combine: Callable[..., Any]
) -> Any:
    """Work on what `start` adds, combine the results in a tree, and fetch only the last."""
    shared = (graph := TaskGraph()).share(work)
    results = [graph.add(operator.call, shared, part) for part in start(graph)]
    return graph.compute(graph.reduce(combine, results))


def _shared(value: Any) -> Any:
    return value
