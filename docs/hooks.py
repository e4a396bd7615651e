"""An MkDocs hook that fills in the reference pages from the package itself."""

import re
from itertools import groupby

import clustergauge as cg
from clustergauge import report, sklearn
from clustergauge.results.wording import describe_range

COLUMNS = ("Measure", "Range", "Better", "Symmetric", "Adjusted", "Weights", "Values", "Cost")


def on_page_markdown(markdown, **_):
    markdown = markdown.replace("<!-- public names -->", public_names())
    return re.sub(r"<!-- (\w+) measures -->", lambda m: measures(m[1]), markdown)


def public_names():
    """An mkdocstrings entry for each public name that is not a measure."""
    sections = {"Functions": [], "Inputs and results": [], "Errors": []}
    for name in sorted(set(cg.__all__) - {measure.name for measure in cg.list_measures()}):
        title = "Inputs and results" if isinstance(getattr(cg, name), type) else "Functions"
        sections["Errors" if name.endswith(("Error", "Warning")) else title].append(
            f"::: clustergauge.{name}"
        )
    for title, module in ("Plots and exports", report), ("Scorers", sklearn):
        sections[title] = [f"::: {module.__name__}.{name}" for name in module.__all__]
    return "\n\n".join(part for title, each in sections.items() for part in (f"## {title}", *each))


def measures(kind):
    """A table of the measures of one kind, then their descriptions, family by family."""
    listed = cg.list_measures(kind=kind)
    rows = [COLUMNS, ["---"] * len(COLUMNS), *map(facts, listed)]
    parts = ["\n".join(f"| {' | '.join(row)} |" for row in rows)]
    for family, members in groupby(listed, lambda measure: measure.family):
        parts += [f"### {family.replace('_', ' ').capitalize()}", *map(entry, members)]
    return "\n\n".join(parts)


def facts(measure):
    return [
        f"[`{measure.name}`](#{measure.name})",
        describe_range(measure),
        measure.better or "",
        "yes" if measure.symmetric else "",
        "yes" if measure.adjusted else "",
        measure.weights,
        "row" if measure._traits.by_row else "cluster" if measure._traits.by_cluster else "",
        measure.cost,
    ]


def entry(measure):
    options = ", ".join(f"`{name}={default!r}`" for name, default in measure.options.items())
    parts = [f"#### `{measure.name}`", measure.description, options and f"Options: {options}."]
    return "\n\n".join(parts)
