"""`--noise` and `--truth-noise`: find a typed label among the labels as the files have them."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from clustergauge.cli.options import NoiseFlags
from clustergauge.errors import InputError
from clustergauge.files.spelling import spellings_among
from clustergauge.files.table import listing
from clustergauge.inputs.labels import MISSING, Labeling, as_objects
from clustergauge.inputs.selection import Policy

_MOST_LABELS_SEEN = 1_000  # in the search for a -1 that nobody named; numbers sort first


def check_noise(noise: NoiseFlags) -> None:
    if noise.noise_as is not None:
        Policy(noise_as=noise.noise_as)  # type: ignore[arg-type]
        if noise.noise is None:
            raise InputError("--noise-as needs the noise label too, as in --noise -1.")


def find_noise(
    flags: NoiseFlags, truth: Labeling | None, candidates: dict[str, Labeling]
) -> tuple[Labeling | None, dict[str, Labeling], dict[str, Any], list[str]]:
    """Labelings in which the noise has one name, the library's options that name it, and notes."""
    options: dict[str, Any] = {} if flags.noise_as is None else {"noise_as": flags.noise_as}
    notes: list[str] = []
    if (typed := getattr(flags, "truth_noise", None)) is not None and truth is not None:
        options["truth_noise"], (truth,) = _with_one_name(typed, [truth], notes)
    if flags.noise is None:
        return truth, candidates, options, notes + _unnamed_noise(candidates)
    options["noise"], labelings = _with_one_name(flags.noise, [*candidates.values()], notes)
    candidates = dict(zip(candidates, labelings, strict=True))
    return truth, candidates, options, list(dict.fromkeys(notes))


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
                notes.append(f"The labels {shown} are the same number, and all count as noise.")
                is_kept = np.ones(len(names), bool)
                is_kept[indexes[1:]] = False
                new_codes = np.append(np.cumsum(is_kept) - 1, MISSING)
                new_codes[indexes] = new_codes[indexes[0]]
                codes, names = new_codes[codes], names[is_kept]
        renamed.append(replace(labeling, codes=codes, names=names))
    return typed if label is None else label, renamed


def _unnamed_noise(candidates: dict[str, Labeling]) -> list[str]:
    """The library points out a cluster named -1, but does not know its other spellings."""
    texts = (each.names[:_MOST_LABELS_SEEN] for each in candidates.values())
    found = [names[index] for names in texts for index in spellings_among(names, "-1")]
    if not found or any(label in (-1, "-1") for label in found):
        return []
    return [f"The label {found[0]} was scored as a cluster. If it marks noise, pass --noise -1."]
