"""Lists of links or edges: the two ids and the number in each row, and a row for each id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clustergauge.errors import InputError, doubt
from clustergauge.files.database import literal
from clustergauge.files.fields import key_of, only_column
from clustergauge.files.numbers import read_matrix
from clustergauge.files.source import Reading, Source
from clustergauge.files.spelling import refuse_near_ids
from clustergauge.files.table import ROW_INDEX, Column, Table, key_parts, name_list
from clustergauge.inputs.headings import (
    END_WORDS,
    SCORE_WORDS,
    VERDICT_WORDS,
    fold,
    has_word,
    names_distances,
    names_two_tables,
    paired_columns,
)
from clustergauge.kernels import Array

_SPLINK_KEY = ("source_dataset", "unique_id")
_WORDS = {"score": SCORE_WORDS, "weight": "weight"}
_SATURATED = 1 - 1e-12

Ends = tuple[Column, Column]


@dataclass(frozen=True)
class Pairs:
    table: Table
    ends: dict[str, Ends]  # for each column of the key, by the name that it has in other files
    asked: str | None  # the column of numbers, if it is named
    is_named: bool  # whether flags or headings name the ends; if not, they are the first columns
    sources: Sequence[str] | None = None  # the tables of the two ends, if the file lacks them

    @property
    def keys(self) -> list[Column]:
        return [key_of(self.table, side) for side in zip(*self.ends.values(), strict=True)]

    def with_key_of(self, others: Sequence[Table]) -> "Pairs":
        """Splink's ids need their `source_dataset` only where the other files have it too."""
        if tuple(self.ends) != _SPLINK_KEY or all(t.find(_SPLINK_KEY[0]) for t in others):
            return self
        return Pairs(self.table, {"unique_id": self.ends["unique_id"]}, self.asked, True)

    @property
    def is_of_two_tables(self) -> bool:
        return names_two_tables(*(key.name for key in self.keys))

    def with_sources(self, sources: Sequence[str]) -> "Pairs":
        """Puts the name of its table before each id, unless the file has those names itself."""
        if len(self.ends) > 1:
            return self
        left, right = (Column("source", literal(name)) for name in sources)
        return replace(self, ends={"source": (left, right), **self.ends}, sources=sources)

    def read_verdicts(self, reading: Reading) -> Array | None:
        """Of a reference: which pairs are marked as matches. None if it has no such marks."""
        rest, asked = self._other_columns, self.asked
        found = (
            self.table.select(asked) if asked else [c for c in rest if _is_verdict_heading(c.name)]
        )
        if not found or ("pairs" in reading.as_given and not asked):
            return None
        column = only_column(self.table, found, "The marks of matches could be any of")
        self._check_ids()
        marks = self._read(column, "mark", reading)
        if (
            not np.isin(marks, (0, 1)).all()
            and reading.threshold is not None
            and not _is_clerical(column.name)
        ):
            return None  # they are scores
        if marks.all() and not (asked or _is_clerical(column.name)):
            raise doubt(
                "only_matches",
                f'"{column.name}" of {self.table.name} marks every pair as a match. If other pairs '
                f"were just not labelled, name it as {self.table.name}:{column.name}. If these are "
                "all the true pairs",
                as_given="pairs",
            )
        return marks

    @property
    def _other_columns(self) -> list[Column]:
        taken = {column for ends in self.ends.values() for column in ends}
        return [column for column in data_columns(self.table) if column not in taken]

    def read_numbers(self, meaning: str, reading: Reading) -> Array | None:
        """Each pair's "score" or "weight", if there are any."""
        table, (left, right) = self.table, self.keys
        rest = self._other_columns
        column = self._numbers_column(rest, meaning, reading)
        if rest not in ([], [column]):
            numbers_text = (
                f'with the {meaning} in "{column.name}"' if column else f"with no {meaning}"
            )
            table.add_note(
                "read_as_pairs",
                f'Read {table.name} as pairs of "{left.name}" and "{right.name}", {numbers_text}.',
            )
        self._check_ids()
        if column is None:
            return None
        numbers = self._read(column, meaning, reading)
        if self._is_negated:
            return 0.0 - numbers
        if names_distances(column.name) and numbers.max() > 0 and "pairs" not in reading.as_given:
            negated = f"name it as {table.name}:-{column.name}, which negates it and the thresholds"
            raise doubt(
                "distances_as_scores",
                f'"{column.name}" of {table.name} is named like a distance, but a closer pair '
                f"needs a higher {meaning}. If lower is closer, "
                f"{negated if meaning == 'score' else 'save similarities instead'}. If higher is",
                as_given="pairs",
            )
        if (
            self.asked is None
            and reading.threshold is None
            and fold(column.name) == "match_probability"
        ):
            return self._with_splink_weights(numbers, reading)
        return numbers

    @property
    def _is_negated(self) -> bool:
        return bool(self.asked and self.asked[0] == "-" and not self.table.find(self.asked))

    def _read(self, column: Column, meaning: str, reading: Reading) -> Array:
        table = self.table
        advice = f"If the {meaning} is in another column, name that as {table.name}:COLUMN."
        flags = _as_flag(table.value(column))
        if not column.is_number and table.first(f"bool_and({flags} NOTNULL)") == (True,):
            column = Column(column.name, f"({flags})::INTEGER", "INTEGER")
        numbers: Array = read_matrix(table, [column], reading.decimal, advice)[:, 0]
        if (gaps := np.isnan(numbers)).any():
            raise InputError(
                f'The {meaning} "{column.name}" of {table.name} is missing in {gaps.sum():,} of '
                f"its rows, the first at row {gaps.argmax() + 1:,}. Fill those in, or remove them."
            )
        return numbers

    def _with_splink_weights(self, probabilities: Array, reading: Reading) -> Array:
        """Splink's probability rounds to 1 for all sure pairs, but their weights still differ."""
        sure, found = probabilities >= _SATURATED, self.table.find("match_weight")
        if not found or not sure.any():
            return probabilities
        weights = self._read(found[0], "score", reading)
        if np.ptp(weights[sure]) == 0 or weights[sure].min() <= 1:
            return probabilities
        self.table.add_note(
            "weights_as_thresholds",
            'Thresholds above 1 are values of "match_weight", for pairs whose "match_probability" '
            "rounds to 1.",
        )
        return np.where(sure, weights, probabilities)

    def _numbers_column(self, rest: list[Column], meaning: str, reading: Reading) -> Column | None:
        table = self.table
        if self.asked is not None:
            asked = self.asked[self._is_negated :]
            return only_column(table, table.select(asked), f'"{asked}" matches')
        splink = ["match_probability", "match_weight"]
        for name in splink if 0 <= (reading.threshold or 0) <= 1 else reversed(splink):
            if found := [column for column in rest if fold(column.name) == name]:
                return found[0]
        if found := [c for c in rest if has_word(c.name, _WORDS[meaning])]:
            return only_column(table, found, f"The {meaning} could be any of")
        if "pairs" in reading.as_given:
            return None
        if len(rest) == 1 and rest[0].name.isdigit() and not self.is_named:
            return rest[0]
        for column in (column for column in rest if not column.is_list):
            if _tells_pairs_apart(table, column, of_links=meaning == "score"):
                advice = f"name it as {table.name}:{column.name}"
                if meaning == "score":
                    advice += (
                        f" (or {table.name}:-{column.name} if lower is closer); a mark of true "
                        "matches then needs --threshold 1, unless this file is the reference"
                    )
                raise doubt(
                    "unused_number",
                    f'{table.name} has "{column.name}" beside its pairs. If that is their '
                    f"{meaning}, {advice}. If every pair counts alike",
                    as_given="pairs",
                )
        return None

    def _check_ids(self) -> None:
        table = self.table
        left, right = map(table.value, self.keys)
        if row := table.first(f"{ROW_INDEX} + 1", f"QUALIFY {left} IS NULL OR {right} IS NULL"):
            raise InputError(
                f"Row {row[0]:,} of {table.name} lacks one of its two ids. Remove it, or if that "
                "id is a word such as NA, pass --missing-values ''."
            )
        sources = _named_ends(table).get(_SPLINK_KEY[0])
        if sources is None or len(self.ends) > 1:
            return
        records = " UNION ".join(
            f"SELECT {id}::VARCHAR AS id, {source.sql}::VARCHAR FROM {table.body}"
            for id, source in zip((left, right), sources, strict=True)
        )
        if shared := table.database.row(
            f"SELECT id FROM ({records}) GROUP BY 1 HAVING count(*) > 1"
        ):
            raise InputError(
                f'In {table.name}, records of several sources have the id "{shared[0]}". Tell them '
                f"apart with --id source_dataset,{next(iter(self.ends))}."
            )


def _is_clerical(name: str) -> bool:
    return fold(name) == "clerical_match_score"  # as Splink has it


def _is_verdict_heading(name: str) -> bool:
    return _is_clerical(name) or (
        has_word(name, VERDICT_WORDS) and not has_word(name, f"{SCORE_WORDS}|key|id")
    )


def _as_flag(value: str) -> str:
    """SQL for a verdict on a pair, such as "yes" or "non-match", as a boolean."""
    text = f"lower({value}::VARCHAR)"
    same = "(match(ed)?|dup(licate)?|same|accept(ed)?|pos(itive)?)"
    other = f"(no[nt]?|un|mis)[ _-]?{same}|distinct|different|reject(ed)?|neg(ative)?"
    return (
        f"CASE WHEN regexp_full_match({text}, '{same}') THEN true "
        f"WHEN regexp_full_match({text}, '{other}') THEN false ELSE try_cast({text} AS BOOLEAN) END"
    )


def _tells_pairs_apart(table: Table, column: Column, of_links: bool) -> bool:
    """Whether it holds a number or a verdict for each pair, and not its id or a remark."""
    text = f"replace({table.value(column)}::VARCHAR, ',', '.')"
    number = f"coalesce(try_cast({text} AS DOUBLE), ({_as_flag(text)})::DOUBLE)"
    numbers, filled, distinct, most, has_fractions = table.first(
        f"count({number}), count({text}), count(DISTINCT {text}), max({number}), "
        f"bool_or({number} % 1 <> 0)"
    )
    if has_word(column.name, "match|duplicate|same|decision|verdict"):
        return bool(distinct > 1 or most == 0)
    if column.is_named_like_id and distinct == filled and not has_fractions:
        return False
    is_of_one_end = any(column in ends for ends in _named_ends(table).values())
    is_verdict = of_links and distinct <= 3 and distinct < filled and not is_of_one_end
    return bool(distinct > 1 and (2 * numbers > filled or is_verdict))


def data_columns(table: Table) -> list[Column]:
    return [column for column in table.columns if not (column.is_index or column.is_blank)]


def named_pairs(table: Table, source: Source, reading: Reading) -> Pairs | None:
    """The pairs, if `--pairs` or the headings say which columns hold them."""
    if reading.pairs:
        if not all(map(table.find, reading.pairs)):
            return None
        found = [
            only_column(table, table.find(name), f'"{name}" matches') for name in reading.pairs
        ]
        half = len(found) // 2
        stems = {ends: stem for stem, ends in _named_ends(table).items()}
        ends = zip(found[:half], found[half:], strict=True)
        return Pairs(table, {stems.get(e, e[0].name): e for e in ends}, source.column, True)
    named = _named_ends(table)
    asked = [fold(part) for part in key_parts(source.file.id or "")]
    likely = [stem for stem in named if not stem or has_word(stem, END_WORDS)]
    keys: list[Sequence[str]] = [asked] if source.file.id else []
    keys += [_SPLINK_KEY] * (len(asked) > 1 or not source.file.id)
    keys += [_SPLINK_KEY[1:], likely if len(likely) == 1 else []] * (len(asked) == 1)
    for key in keys:
        if key and all(stem in named for stem in key):
            return Pairs(table, {stem: named[stem] for stem in key}, source.column, True)
    return None


def unmistakable_pairs(table: Table, source: Source, reading: Reading) -> Pairs | None:
    """The pairs of a file that could also hold labels. Headings "a" and "b" do not suffice."""
    pairs = named_pairs(table, source, reading) or named_pairs(
        table, source, replace(reading, pairs=())
    )
    if pairs is None or not (reading.links or all(pairs.ends)):
        return None
    ends = [column for each in pairs.ends.values() for column in each]
    asked = table.find(source.column) if source.column else []
    return None if any(column in ends for column in asked) else pairs


def find_pairs(table: Table, source: Source, reading: Reading, hint: str = "") -> Pairs:
    """The named pairs, or else the first two columns of a table of two or three."""
    if pairs := named_pairs(table, source, reading):
        return pairs
    for name in reading.pairs:
        table.select(name, hint=" Give --pairs two of those.")
    columns = data_columns(table)
    is_counting = [c.name for c in table.columns if c.is_cell] == ["0", "1", "2"]
    if is_counting and source.file.header == "auto":
        raise InputError(
            f"The first row of {table.name} (0, 1, 2) could be a header or a pair. Say which with "
            "--header yes or --header no."
        )
    numbers = table.find(source.column) or table.find(source.column[1:]) if source.column else []
    are_numbers = [c for c in columns if has_word(c.name, SCORE_WORDS) or names_distances(c.name)]
    ends = [column for column in columns if column not in (*numbers, *are_numbers)]
    if len(ends) < 2 or len(columns) > 3 or len(key_parts(source.file.id or "")) > 1:
        raise InputError(
            f"Name the two columns of ids in {table.name} with --pairs A,B; for a key of several "
            "columns, list those of one end and then those of the other. Its columns: "
            f"{name_list((column.name for column in columns), 30)}.{hint}"
        )
    return Pairs(table, {"": (ends[0], ends[1])}, source.column, False)


def _named_ends(table: Table) -> dict[str, Ends]:
    """Columns such as `id_l` and `id_r`, by the rest of their name."""
    columns, found = table.columns, paired_columns([column.name for column in table.columns])
    return {stem: (columns[left], columns[right]) for stem, (left, right) in found.items()}


@dataclass(frozen=True)
class Nodes:
    """Every id of every file, in order, since a list of pairs lacks the ids that are in no pair."""

    relation: str
    key: Column
    ids: Array
    keys: Mapping[Table, Column]  # of the files that are no pairs

    @classmethod
    def of(cls, lists: Sequence[Pairs], keys: Mapping[Table, Column]) -> "Nodes":
        database = lists[0].table.database
        columns = [*keys.items(), *((pairs.table, key) for pairs in lists for key in pairs.keys)]
        is_integer = all(c.is_integer and c.type != "UBIGINT" for _, c in columns)
        type = "BIGINT" if is_integer else "VARCHAR"
        everyone = " UNION ".join(_ids(table, column, type) for table, column in columns)
        relation = database.store(
            f"SELECT id, row_number() OVER (ORDER BY try_cast(id AS DOUBLE), id) - 1 AS position "
            f"FROM ({everyone}) WHERE id NOTNULL ORDER BY position"
        )
        (ids,) = database.arrays(f"SELECT id FROM {relation}")
        return cls(relation, Column("id", "id", type), ids, keys)

    def table(self, pairs: Pairs) -> Table:
        """The nodes, under the name of the list's file."""
        own = pairs.table
        key = Column(pairs.keys[0].name, self.key.raw, self.key.type)
        return Table(
            own.database, own.name, self.relation, [key], len(self.ids), own.notes, key=key
        )

    def positions(self, pairs: Pairs, reading: Reading) -> list[Array]:
        """Both ends of each pair, as positions among the ids."""
        table, type = pairs.table, self.key.type
        self._check_overlap(pairs, reading)
        left, right = (f"{table.id(key)}::{type}" for key in pairs.keys)
        rows = table.database.store(f"SELECT {left} AS l, {right} AS r FROM {table.body}", "pairs")
        return table.database.arrays(
            f"SELECT a.position AS l, b.position AS r FROM {rows} JOIN {self.relation} a "
            f"ON l = a.id JOIN {self.relation} b ON r = b.id ORDER BY {rows}.rowid"
        )

    def _check_overlap(self, pairs: Pairs, reading: Reading) -> None:
        """Refuses ids that fail to match the other files, whose rows would seem to be unlinked."""
        table, type, database = pairs.table, self.key.type, pairs.table.database
        if not self.keys:
            return
        own = " UNION ".join(_ids(table, key, type) for key in pairs.keys)
        theirs = " UNION ".join(_ids(other, key, type) for other, key in self.keys.items())
        unmatched_ids = database.store(f"({own}) EXCEPT ({theirs})", "unmatched_ids")
        if not database.row(f"FROM {unmatched_ids}"):
            return
        if "ids" not in reading.as_given:
            unmatched = (
                f"SELECT id AS value, 0 AS side FROM {unmatched_ids} UNION ALL "
                f"SELECT id, 1 FROM (({theirs}) EXCEPT ({own}))"
            )
            sides = {table.name: own, name_list(other.name for other in self.keys): theirs}
            refuse_near_ids(database, unmatched, sides)
        if not database.row(f"({own}) INTERSECT ({theirs})"):
            here, there = (
                name_list(f'"{id}"' for (id,) in database.rows(f"FROM ({ids}) ORDER BY 1 LIMIT 3"))
                for ids in (own, theirs)
            )
            raise InputError(
                f"{table.name} has ids such as {here}, and shares none with "
                f"{name_list(other.name for other in self.keys)}, which has {there}. "
                "Name the right columns with --pairs and --id."
            )


def require_common_ids(truth: Pairs, other: Pairs) -> None:
    """Refuses two lists of pairs that share no id, since every pair would count as wrong."""
    here, there = (
        " UNION ".join(_ids(p.table, key, "VARCHAR") for key in p.keys) for p in (truth, other)
    )
    if not (database := truth.table.database).row(f"({here}) INTERSECT ({there})"):
        first, second = (database.row(f"FROM ({ids}) ORDER BY 1") for ids in (here, there))
        raise InputError(
            f"{truth.table.name} has ids such as {name_list(map(repr, first))}, and shares none "
            f"with {other.table.name}, which has {name_list(map(repr, second))}. Name the right "
            "columns with --truth-pairs and --pairs.",
            code="no_common_id",
        )


def _ids(table: Table, column: Column, type: str) -> str:
    return f"SELECT {table.id(column)}::{type} AS id FROM {table.body}"


def row_numbers(
    tables: Sequence[Table], keys: Sequence[tuple[Table, Column]], from_zero: bool, advice: str
) -> dict[Table, Column]:
    """Keys for files that have no ids, if the `keys` of others hold their row numbers.

    Those may count from 0 or from 1. `advice` is for ids that do neither.
    """
    first, rows = tables[0], tables[0].rows
    for table, _ in keys:
        table.ids_as_numbers = True
    ids = " UNION ".join(_ids(table, key, "VARCHAR") for table, key in keys)
    number = "CASE WHEN try_cast(id AS BIGINT)::VARCHAR = id THEN id::BIGINT END"
    least, most, stray = first.database.row(
        f"SELECT min(n), max(n), min(id) FILTER (n IS NULL OR n NOT BETWEEN 0 AND {rows}) "
        f"FROM (SELECT id, {number} AS n FROM ({ids}))"
    )
    names = name_list(dict.fromkeys(table.name for table, _ in keys))
    if stray is not None or most - least == rows:
        raise InputError(
            f'{names} has the id "{stray or most}", which is no number of one of the {rows:,} rows '
            f"of {first.name}. {advice}"
        )
    if least > 0 and most < rows and not from_zero:
        raise InputError(
            f"{first.name} has no ids, and {names} could number its rows from 0 or from 1. Pass "
            f"--by-position for 0. {advice}"
        )
    start = int(most == rows)
    first.add_note(
        "row_numbers_as_ids",
        f"The ids in {names} were taken as row numbers of {first.name}, from {start}.",
    )
    return dict.fromkeys(tables, Column("row number", f"({ROW_INDEX} + {start})", "BIGINT"))
