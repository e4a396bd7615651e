"""Finds Dask inputs whose rows need not come in the same order.

Dask promises no order of rows after a shuffle. Its optimiser also gives each array that is taken
from a frame a shuffle of its own, so two arrays from one joined frame may not line up.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from clustergauge.errors import InputError

# Tasks inside the shuffles of frames and bags, which are gone once the result is persisted.
_SHUFFLE_TASK = re.compile(
    r"diskshuffle|split-(stage-\d+-)?(task|simple)shuffle|shuffle-transfer|hash-join-transfer"
    r"|inter-broadcastjoin|groupby-collect"
)


def must_go_by_id(inputs: Mapping[str, Any], partitions: Mapping[str, list[Any]]) -> bool:
    """Whether only their indexes can line the inputs up. Refuses those that nothing can."""
    shuffles = {role: _shuffles(partitions.get(role, [])) for role in inputs}
    shuffled = max(shuffles, key=lambda role: len(shuffles[role]))
    apart = [role for role in inputs if shuffles[role] != shuffles[shuffled]]
    if apart and not all(map(_has_ids, inputs.values())):
        raise unordered(f"{shuffled} and {apart[0]}")
    return bool(apart)


def unordered(subject: str) -> InputError:
    return InputError(
        f"The rows of {subject} may not line up: after a merge, sort, set_index or other shuffle, "
        "Dask can give rows in another order each time. Pass columns of one Dask data frame as "
        "they are, not as arrays; or run frame = frame.persist() first, and take the inputs "
        "from that."
    )


def _shuffles(partitions: list[Any]) -> set[str]:
    """A mark for each step that decides the order of these rows."""
    graph = partitions[0].dask if partitions else {}  # they all share one graph
    keys = [key for key in graph if isinstance(key, tuple)]
    numbered = [key for key in keys if len(key) == 2 and isinstance(key[1], int)]
    last_tasks = dict(sorted(numbered, key=lambda key: key[1])).items()
    merges = {merge for key in last_tasks for merge in _lookup_merges(graph[key])}
    return merges | set(filter(_SHUFFLE_TASK.match, {str(key[0]) for key in keys}))


def _lookup_merges(task: Any) -> Iterator[str]:
    """Inner merges of one partition with many, among a step's last task and those fused into it.

    They sort each of the many, whose number depends on which columns are read.
    """
    function = getattr(getattr(task, "func", None), "__name__", "")
    if function == "_execute_subgraph":
        for inner in task.args[0].values():
            yield from _lookup_merges(inner)
    elif function == "merge_chunk" and task.kwargs.get("how") == "inner":
        left, own = task.args[0].key[-1], task.key[-1]
        if left != own:
            yield f"merge with {own + 1} partitions"


def _has_ids(value: Any) -> bool:
    """An index without a name may be the row numbers that a merge gives out afresh."""
    return getattr(getattr(value, "index", None), "name", None) is not None
