"""Takes the folders out of absolute paths, so that a page does not tell where its data lie."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path


class Folders:
    """A path keeps as many of its folders as tell it from another file of the same name."""

    def __init__(self, paths: Iterable[Path | str]) -> None:
        by_name = defaultdict(set)
        for path in (Path(each) for each in paths if Path(each).is_absolute()):
            by_name[path.name].add(path.parent)
        roots = [root for folders in by_name.values() for root in _roots(folders)]
        texts = {text for root in roots if root.name for text in (str(root), root.as_posix())}
        longest_first = sorted(texts, key=len, reverse=True)
        self._roots = "|".join(rf"{re.escape(text)}[\\/]+" for text in longest_first)

    def hide(self, text: str) -> str:
        return re.sub(rf"(?<![\w.\\/])({self._roots})", "", text) if self._roots else text


def _roots(folders: set[Path]) -> list[Path]:
    shared = set.intersection(*({folder, *folder.parents} for folder in folders))
    deepest = max(shared, key=lambda folder: len(folder.parts), default=Path())
    return [deepest] if deepest.name else [folder.parent for folder in folders]
