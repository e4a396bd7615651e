"""Fills in the reference pages from the package itself: an MkDocs hook and a Griffe extension."""

import inspect
import re
from itertools import groupby

import griffe

import clustergauge as cg
from clustergauge import report, sklearn
from clustergauge.inputs.options import DECLARED
from clustergauge.results.wording import describe_range

COLUMNS = ("Measure", "Range", "Better", "Symmetric", "Adjusted", "Weights", "Values", "Cost")


class ShowRowOptions(griffe.Extension):
    """Griffe reads the source, where `**rules` hides the keywords that `row_options` adds."""

    def on_function_instance(self, *, func, **_):
        if not any(each.callable_path.endswith(".row_options") for each in func.decorators):
            return
        decorated = griffe.dynamic_import(func.path)
        added = [
            griffe.Parameter(
                name,
                annotation=type_name(DECLARED[name]),
                kind=griffe.ParameterKind.keyword_only,
                default=repr(each.default),
            )
            for name, each in inspect.signature(decorated).parameters.items()
            if name not in func.parameters
        ]
        del func.parameters["rules"]
        for parameter in added:
            func.parameters.add(parameter)
        func.docstring.value = inspect.getdoc(decorated)


def type_name(option):
    return re.sub(r"(typing|collections\.abc)\.", "", inspect.formatannotation(option.type))


def on_page_markdown(markdown, **_):
    markdown = markdown.replace("<!-- row options -->", row_options())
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


def row_options():
    rows = [
        (f"`{name}`", f"`{about.default!r}`", about.help) for name, (_, about) in DECLARED.items()
    ]
    return table(("Keyword", "Default", "Meaning"), rows)


def table(columns, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def measures(kind):
    """A table of the measures of one kind, then their descriptions, family by family."""
    listed = cg.list_measures(kind=kind)
    parts = [table(COLUMNS, map(facts, listed))]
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
