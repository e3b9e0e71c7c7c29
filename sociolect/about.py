"""What a stranger must be told of the data behind some scores. Reports open with it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.files import corpus_name
from sociolect.corpora.languages import language_code
from sociolect.corpora.snapshots import is_snapshot
from sociolect.packaged import locate

MADE_UP = "the made-up sample"
_SAMPLE = Path(__file__).parent / "corpora" / "sample"


class About(NamedTuple):
    """A corpus's title, a paragraph on it and on the scored rows, and that paragraph's figures."""

    corpus: str
    text: str = ""
    figures: Mapping[str, float] = {}

    @property
    def paragraph(self) -> str:
        """The text, after a sentence that names the corpus."""
        unreal = ": no real person said any of it, and it shows nothing about how people speak"
        return f"The data is {self.corpus}{unreal * (self.corpus == MADE_UP)}. {self.text}".strip()


def corpus_title(corpus: object) -> str:
    """What to call a corpus in a sentence. It gives away none of the folders that it is in."""
    if not isinstance(corpus, str | PathLike) or is_snapshot(Path(corpus)):
        return "a corpus that was given in Python"
    path = locate(Path(corpus)).resolve()
    if path.is_relative_to(_SAMPLE.resolve()):
        return MADE_UP
    at_home = Path.home() in (path, path.parent) and corpus_name(path) == corpus_name(Path.home())
    return "a corpus with no name" if at_home else f"the corpus “{corpus_name(path)}”"


def language_title(tag: str) -> str:
    """A language's name with its tag, as `Spanish (spa)`, or the tag alone if it names none."""
    import langcodes  # slow to import

    code = language_code(tag)
    if not (len(code) <= 3 and langcodes.tag_is_valid(code)):
        return tag
    name = langcodes.Language.get(code).display_name()
    return name if name.lower() == tag.lower() else f"{name} ({tag})"
