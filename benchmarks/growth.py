"""How every measure's time and memory grow with ten times the rows, beside its stated cost."""

from collections import defaultdict

import datasets
from timing import peak_bytes, print_header, print_row, rounded, timed

import clustergauge as cg


def inputs_for(measure, scale):
    if measure.kind == "external":
        return "1M rows, 1,000 clusters", datasets.labels(1_000_000 * scale, 1000)
    if "n²" in measure.cost:
        return "3,000 × 16, 20 blobs", datasets.blobs(3_000 * scale, 16, 20)
    return "300,000 × 16, 20 blobs", datasets.blobs(300_000 * scale, 16, 20)


def print_growth():
    groups = defaultdict(list)
    for measure in (*cg.list_measures(kind="external"), *cg.list_measures(kind="internal")):
        groups[measure.family, measure.cost].append(measure)
    print_header("Measures", "Stated cost", "From", "Time grows", "Memory grows")
    for (family, cost), measures in groups.items():
        (start, small), (_, large) = (inputs_for(measures[0], scale) for scale in (1, 10))
        times, memories = [], []
        for measure in measures:
            function = getattr(cg, measure.name)
            function(*small)
            times.append(
                timed(function, *large, seconds=0.3)[1] / timed(function, *small, seconds=0.3)[1]
            )
            memories.append(peak_bytes(function, *large) / peak_bytes(function, *small))
        names = ", ".join(f"`{each.name}`" for each in measures)
        title = names if len(measures) <= 3 else f"{family}, the worst of {len(measures)}"
        print_row(title, cost, start, f"{rounded(max(times))}×", f"{rounded(max(memories))}×")
