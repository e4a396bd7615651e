"""What the name of a column says that it holds."""

import re
import unicodedata
from collections.abc import Sequence

_ENTITIES = (
    "account|acct|case|cell|client|cust|customer|doc|emp|employee|entity|gene|image|item|member|"
    "node|obj|object|order|patient|person|product|rec|record|row|sample|seq|serial|spot|student|"
    "subject|user|participant|respondent|donor|visitor|mrn"
)
_ID_WORDS = (
    f"id|[ug]?uid|index|idx|key|barcode|identifier|id(no|nr|num|number|code)|"
    f"({_ENTITIES}) ?(id|no|nr|num|number|code)|编号|編號|序号|序號|学号|工号|账号|单号|番号|번호"
)
_ORDINARY_ID = re.compile(
    r"(lipid|acid|oid|luid|quid|grid|olid|valid|umid|rapid|brid|[pl]aid|rigid|plasmid|"
    r"matid|covid|orchid|aphid|turbid|\b(aid|arid|bid|kid|lid|mid))$"
)
_LABEL_WORDS = (
    "cluster(ing|id)?|label|class|leiden|louvain|k ?me(ans|doids)|h?dbscan|phenograph|walktrap|"
    "truth|target|pred|(snn|wsnn|nn) res|簇|聚类|类别|标签|クラスタ"
)
_LABEL_NAME = re.compile(
    r"(res(olution)?|community|partition|segment|gmm|mclust|optics|ward|spectral|agglomerative|"
    r"infomap|cell.?type|annotation|prediction|predicted|k(?=[\W_]?\d))([\W\d_]|k(?=\W?\d))*"
)
_CODE_WORDS = (
    "group|grp|seg|run|old|new|batch|fold|type|category|kind|code|species|assignment|result"
)
_DISTANCE_WORDS = (
    "dist|distance|dissimilarity|divergence|cost|diff|difference|error|loss|[epq] ?val(ue)?|"
    "levenshtein|edit|hamming|euclidean|manhattan"
)
SCORE_WORDS = "score|prob|proba|probability|sim|similarity|confidence|weight"
VERDICT_WORDS = "match|duplicate|same|decision|verdict|label|gold"
END_WORDS = "id|node|pair|record|index"
_SIDES = "l/r left/right 1/2 a/b i/j u/v source/target src/dst from/to"


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def has_word(name: str, words: str) -> bool:
    """Whether a name such as `cell_id`, `IDNumber` or `客户ID` holds one of these words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", unicodedata.normalize("NFKC", name))
    after_capitals = re.sub(r"(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", spaced)
    # Only alphabets mark where a word ends: Chinese, Japanese and Korean run theirs together.
    letter = r"[^\W\u2e80-\ud7ff]"
    start, end = rf"(?:(?<!{letter})|(?!{letter}))", rf"(?:(?!{letter})|(?<!{letter}))"
    return re.search(rf"{start}({words})s?{end}", f"{spaced}/{after_capitals}", re.I) is not None


def names_ids(name: str) -> bool:
    return has_word(name, _ID_WORDS)


def names_only_ids(name: str) -> bool:
    """Not true of `price_index` or a song's `key`, which hold ids only if no two are equal."""
    return has_word(name, _ID_WORDS.replace("index|idx|key|", ""))


def hints_at_ids(name: str) -> bool:
    """True of `VISITID` and `patient`, which hold ids only if their values bear that out."""
    name = fold(name).replace("_", " ")
    ends_like_id = re.search(r"(id|\b(no|nr))\W*$", name) and not _ORDINARY_ID.search(name)
    return bool(ends_like_id or re.fullmatch(_ENTITIES, name))


def names_labels(name: str) -> bool:
    return has_word(name, _LABEL_WORDS)


def hints_at_labels(name: str) -> bool:
    """True of `res_0.5` and `k10`, which hold labels unless their values have fractions."""
    return _LABEL_NAME.fullmatch(fold(name)) is not None


def hints_at_codes(name: str) -> bool:
    """True of `group` and `run2`, and of a column without a name, which may hold labels."""
    return has_word(name, _CODE_WORDS) or name.isdigit()


def names_distances(name: str) -> bool:
    is_turned = has_word(name, "sim|similarity|inverse|neg")
    is_ratio = has_word(name, "ratio") and not has_word(name, "dist|distance")
    return has_word(name, _DISTANCE_WORDS) and not (is_turned or is_ratio)


def paired_columns(names: Sequence[str]) -> dict[str, tuple[int, int]]:
    """The places of columns such as `id_l` and `id_r`, by the rest of their name."""
    places = {fold(name): place for place, name in enumerate(names) if not name.isdigit()}
    found = {}
    for left, right in (sides.split("/") for sides in _SIDES.split()):
        for name, place in places.items():
            before, after = name.removesuffix(left), name.removeprefix(left)
            for stem, partner in (before, before + right), (after, right + after):
                if stem != name and partner in places:
                    found[stem.strip("_ .")] = place, places[partner]
    return found


def names_two_tables(left: str, right: str) -> bool:
    """True of `ltable_id` and `rtable_id`, as Magellan and its benchmarks have them."""
    return any(has_word(stem, "table") for stem in paired_columns([left, right]))
