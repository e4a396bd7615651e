"""`--noise` and `--truth-noise`: find a typed label among the labels as the files have them."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from clustergauge.files.spelling import spellings_among
from clustergauge.files.table import listing
from clustergauge.inputs.labels import MISSING, Labeling, as_objects
from clustergauge.inputs.rows import Rows
from clustergauge.messages import Note


def with_typed_labels_found(rows: Rows, both_sides: bool = False) -> Rows:
    """Rows in which each typed label has one name, by which their options then call it.

    With `both_sides`, `--noise` is looked for in the reference too.
    """
    options, truth, candidates, notes = (
        rows.options.copy(),
        rows.truth,
        rows.candidates,
        [*rows.notes],
    )
    if (typed := options["truth_noise"]) is not None and truth is not None:
        options["truth_noise"], (truth,) = _with_one_name(str(typed), [truth], notes)
    if (typed := options["noise"]) is not None:
        sides = [*candidates.values(), *([truth] if both_sides and truth is not None else [])]
        options["noise"], sides = _with_one_name(str(typed), sides, notes)
        candidates, truth = (
            dict(zip(candidates, sides, strict=False)),
            sides[-1] if both_sides else truth,
        )
    notes = [*dict.fromkeys(notes)]
    return replace(rows, candidates=candidates, truth=truth, options=options, notes=notes)


def _with_one_name(
    typed: str, labelings: list[Labeling], notes: list[str]
) -> tuple[Hashable, list[Labeling]]:
    """The first spelling of `typed` that is found, and the labelings with that for all others."""
    label: Hashable = None
    renamed = []
    for labeling in labelings:
        codes, names = labeling.codes, labeling.names
        if indexes := spellings_among(names, typed):
            found = as_objects(names[indexes]).tolist()
            label = found[0] if label is None else label
            if found[0] != label:
                names = as_objects(names).copy()
                names[indexes[0]] = label
            if len(indexes) > 1:
                shown = listing(f'"{spelling}"' for spelling in found)
                text = f"The labels {shown} are the same number, and all count as noise."
                notes.append(Note("respelled_noise", text))
                is_kept = np.ones(len(names), bool)
                is_kept[indexes[1:]] = False
                new_codes = np.append(np.cumsum(is_kept) - 1, MISSING)
                new_codes[indexes] = new_codes[indexes[0]]
                codes, names = new_codes[codes], names[is_kept]
        renamed.append(replace(labeling, codes=codes, names=names))
    return typed if label is None else label, renamed
