"""The formats that are recognised but not read, each with what to do instead."""

import re
from typing import NamedTuple

from clustergauge.errors import InputError

_AS_TABLE = "Load it, and save it as Parquet or CSV."
_AS_LINKAGE = "Save it as SciPy's linkage matrix, or save the labels of one cut."
_AS_GRAPH = "Save it as GraphML, GML or a list of edges."


class _Format(NamedTuple):
    title: str
    advice: str
    signature: bytes = rb"(?!)"
    suffixes: tuple[str, ...] = ()


_UNREAD = {
    "newick": _Format(
        "a tree in Newick format",
        _AS_LINKAGE,
        rb"\s*(\[[^\]]*\]\s*)?\(([^;\n]*\)[^;\n,]*;\s*(\Z|\n\s*[(\[])|[^;\n]{4000}|[(\s]*\n)",
        (".nwk", ".newick", ".tre", ".treefile", ".dnd"),
    ),
    "nexus": _Format("a NEXUS file", _AS_LINKAGE, rb"(?i)\s*#NEXUS"),
    "linkage": _Format(
        "a tree in another layout, such as MATLAB's linkage or R's hclust",
        f"{_AS_LINKAGE} In each row, that matrix has the two nodes of a merge, numbered from 0, "
        "its height and its number of leaves.",
    ),
    "triangle": _Format(
        "one triangle of a distance matrix, as in the PHYLIP format",
        "Save the whole square matrix, and pass --metric precomputed.",
    ),
    "gexf": _Format("a graph in GEXF format", _AS_GRAPH, rb"(?s)\s*<(.*<)?gexf\b"),
    "lgl": _Format("a graph in LGL format", _AS_GRAPH, suffixes=(".lgl",)),
    "dot": _Format(
        "a graph in Graphviz's DOT format", _AS_GRAPH, rb"\s*(strict\s+)?(di)?graph\b[^\n,]*\{"
    ),
    "pickle": _Format("a pickle, which could run code when loaded", _AS_TABLE, rb"\x80[\x02-\x05]"),
    "r": _Format("one of R's data files", _AS_TABLE, rb"(RD[XA][23]\n)?X\n\x00\x00\x00"),
    "arrow": _Format("a Feather or Arrow file", _AS_TABLE, rb"ARROW1\x00|FEA1\x00"),
    "sqlite": _Format("an SQLite database", _AS_TABLE, rb"SQLite format 3\x00"),
    "stata": _Format("a Stata file", _AS_TABLE, rb"<stata_dta>", (".dta",)),
    "spss": _Format("an SPSS file", _AS_TABLE, rb"\$FL[23]@\(#\)"),
    "zstd": _Format("compressed with Zstandard", "Unpack it first.", rb"\x28\xb5\x2f\xfd"),
}


def unread(name: str, format: str) -> InputError:
    title, advice, *_ = _UNREAD[format]
    return InputError(
        f"{name} seems to be {title}. That cannot be read. {advice}", code="unread_format"
    )


def refuse_unread(name: str, start: bytes, suffix: str) -> None:
    for format, known in _UNREAD.items():
        if suffix in known.suffixes or re.match(known.signature, start):
            raise unread(name, format)
