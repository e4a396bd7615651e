"""The loops over merges. Small input runs them as Python, and large input compiles them."""

from clustergauge.kernels import Array


def join(
    left: Array, right: Array, sets: Array, children: Array, joining: Array, merges: int
) -> int:
    """Follow links in turn, after so many merges, and return the new number of merges.

    A row of `sets` holds an id's parent and, for a root, its size and its node in the tree. Each
    link that joins two clusters adds their nodes to `children`, and its index to `joining`.
    """
    for link in range(len(left)):
        a, b = left[link], right[link]
        while sets[a, 0] != a:
            sets[a, 0] = sets[sets[a, 0], 0]
            a = sets[a, 0]
        while sets[b, 0] != b:
            sets[b, 0] = sets[sets[b, 0], 0]
            b = sets[b, 0]
        if a == b:
            continue
        children[merges, 0], children[merges, 1], joining[merges] = sets[a, 2], sets[b, 2], link
        if sets[a, 1] < sets[b, 1]:
            a, b = b, a
        sets[b, 0] = a
        sets[a, 1] += sets[b, 1]
        sets[a, 2] = len(sets) + merges
        merges += 1
    return merges


def lay_out(children: Array, sizes: Array, starts: Array, gaps: Array) -> None:
    """Find each node's size, from ones, and its first place among the leaves, from -1."""
    leaves = len(sizes) - len(children)
    for merge in range(len(children)):
        sizes[leaves + merge] = sizes[children[merge, 0]] + sizes[children[merge, 1]]
    end = leaves
    for node in range(len(sizes) - 1, -1, -1):
        if starts[node] < 0:  # a root
            end -= sizes[node]
            starts[node] = end
        if node >= leaves:
            first, second = children[node - leaves, 0], children[node - leaves, 1]
            starts[first], starts[second] = starts[node], starts[node] + sizes[first]
            gaps[starts[second] - 1] = node - leaves


def meet(gaps: Array, groups: Array, last_seen: Array, stack: Array, meetings: Array) -> None:
    """Find the merge at which each leaf meets the previous leaf of its group.

    That is the latest gap between them. The stack holds each gap that no later one has outdone.
    """
    top = 0
    for leaf in range(len(groups)):
        previous, last_seen[groups[leaf]] = last_seen[groups[leaf]], leaf
        if previous >= 0:
            low, high = 0, top - 1
            while low < high:
                middle = (low + high) // 2
                if stack[middle] < previous:
                    low = middle + 1
                else:
                    high = middle
            meetings[leaf] = gaps[stack[low]]
        if leaf < len(gaps):
            while top and gaps[stack[top - 1]] < gaps[leaf]:
                top -= 1
            stack[top] = leaf
            top += 1


def add_up(
    gaps: Array, amounts: Array, gains: Array, stack: Array, left: Array, right: Array
) -> None:
    """Find what each side of a gap holds when it closes: leaves' amounts and gaps' gains."""
    top = 0
    for leaf in range(len(amounts)):
        held, is_last = amounts[leaf], leaf == len(gaps)
        while top and (is_last or gaps[stack[top - 1]] <= gaps[leaf]):
            top -= 1
            right[stack[top]] = held
            held += left[stack[top]] + gains[stack[top]]
        if not is_last:
            left[leaf], stack[top] = held, leaf
            top += 1
