"""Read text files, plain or gzipped, tell what their names say, and keep account of a reading."""

import codecs
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias
from unicodedata import normalize

from tqdm import tqdm

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.snapshots import Source
from sociolect.errors import IN_MEMORY, SociolectError

if TYPE_CHECKING:
    FormatName: TypeAlias = "str | Reader"
else:
    FormatName = str  # all that a recipe can give, and so all that the settings parser should see

UTF8 = "utf-8"
MAX_LINE = 1_000_000  # characters
MAX_DOCUMENT = 200_000_000  # characters or bytes, of a file that has to be parsed whole
PARTS = ("train", "val", "test")
_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    "test": "test",
}


@dataclass(kw_only=True)
class ReadingOptions:
    """How a corpus's files are read. Recipes, commands and Python calls all take these.

    Args:
        columns: The tables' own names for columns, by ours; in a token file, their numbers.
        encoding: The encoding of the corpus's text files.
        format: A format's name, or a reader of your own, as my_file.read. By default, each file's
            name and header tell.
        tiers: The ELAN or Praat tiers that hold talk. By default, their names tell.
        language_tiers: The ELAN or Praat tiers that hold each word's language.
        conversations: A table of conversation attributes. Its split column gives the parts.
        speakers_encoding: The encoding of the speaker and conversation tables and the codes, if
            not UTF-8.
        codes: A table of words, utterances or switches that sociolect wrote, with your own columns.
        join_files: Make one conversation of the files in each folder, or of those whose name is the
            same up to its last _ or -. Each holds one speaker's talk, with times.
        local_speakers: Speakers' ids start afresh in each conversation, as A and B do.
    """

    columns: dict[str, str] | None = None
    encoding: str = UTF8
    format: FormatName | None = None
    tiers: list[str] | None = None
    language_tiers: list[str] | None = None
    conversations: Source | None = None
    speakers_encoding: str | None = None
    codes: Source | None = None
    join_files: Literal["folder", "name"] | None = None
    local_speakers: bool = False

    def __post_init__(self) -> None:
        for name in ("tiers", "language_tiers"):
            if isinstance(one := getattr(self, name), str):
                setattr(self, name, [one])

    def settings(self) -> dict[str, Any]:
        """The options that aren't the default, by name."""
        given = {own.name: (getattr(self, own.name), own.default) for own in fields(ReadingOptions)}
        return {
            name: value
            for name, (value, default) in given.items()
            if value is not None and (default is None or value != default)
        }

    def afresh(self, **changes: Any) -> "Reading":
        """Start a reading with these options, but for some changes. It has counted nothing."""
        return Reading(**self.settings() | changes)


@dataclass(kw_only=True)
class Reading(ReadingOptions):
    """One reading of a corpus: its options, and what it has taken and left out so far.

    Attributes:
        skipped: Counts by reason. A reader adds to them whatever it leaves out.
        choices: Counts of what a reader decided by itself, such as the tiers that it took.
        guessed_notes: Those of the conversation that is being read.
    """

    skipped: Counter[str] = field(default_factory=Counter)
    choices: Counter[str] = field(default_factory=Counter)
    guessed_notes: list[str] = field(default_factory=list)
    # Whether a table's speaker ids are taken for people, though nothing has said that they are.
    ids_are_assumed: bool = field(default=False, init=False)
    # The ids that a speaker table describes. Each is someone, even if it is spelt NA.
    described_speakers: set[str] = field(default_factory=set, init=False)


Lines = Callable[[int], bool]
Reader = Callable[[Path, Reading], Conversation | Iterable[Conversation]]


def ids_are_people(options: ReadingOptions) -> bool:
    """Whether `columns` names the speakers' column as that of `person` too."""
    names = {ours.lower(): str(theirs).lower() for ours, theirs in (options.columns or {}).items()}
    return names.get("person") == names.get("speaker", "speaker")


class EncodingError(SociolectError):
    """A file isn't text in the encoding that it was read with."""


def read_lines(path: Path, encoding: str = UTF8, wanted: Lines | None = None) -> Iterator[str]:
    """Stream the lines of a file, plain or `.gz`. A slow read gets a progress bar.

    A line that isn't `wanted`, by its number, comes as a blank one.
    """
    line, size = 0, path.stat().st_size if path.exists() else 0
    shared = bool(wanted and not wanted(1))  # then the reader of the first line has the bar
    with (
        _opened(path, encoding, lambda: line) as (raw, file),
        tqdm(
            desc=path.name,
            total=size,
            unit="B",
            unit_scale=True,
            delay=5,
            mininterval=1,
            disable=shared,
        ) as bar,
    ):
        for line, text in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), start=1):
            if wanted and not wanted(line):
                yield "\n"
                continue
            if len(text) > MAX_LINE and len(text.removesuffix("\n")) > MAX_LINE:
                raise SociolectError.at(path, line, f"longer than {MAX_LINE:,} characters.")
            if "\0" in text:
                raise _not_text(path, line, encoding)
            if line % 1000 == 0:
                bar.update(raw.tell() - bar.n)
            yield normalize("NFC", text)
        bar.update(size - bar.n)


def read_text(path: Path, encoding: str = UTF8, start: int | None = None) -> str:
    """The whole text of a file, plain or `.gz`, or as many characters of it as `start`."""
    if start is None and path.stat().st_size > 2 * MAX_DOCUMENT:
        raise too_large(path)
    with _opened(path, encoding, lambda: 0) as (_, file):
        text = file.read(start or MAX_DOCUMENT + 1)
    if len(text) > MAX_DOCUMENT:
        raise too_large(path)
    if "\0" in text:
        raise _not_text(path, text.count("\n", 0, text.index("\0")) + 1, encoding)
    return normalize("NFC", text)


def too_large(path: Path) -> SociolectError:
    """The refusal of a file that would have to be parsed whole."""
    return SociolectError(f"{path} holds over {MAX_DOCUMENT // 10**6} MB. Divide it into files.")


@contextmanager
def _opened(
    path: Path, encoding: str, lines_read: Callable[[], int]
) -> Iterator[tuple[io.BufferedReader, io.TextIOWrapper]]:
    """A file's bytes and its text. A failure to read either becomes a message."""
    encoding = UTF8 if path.parent.name == IN_MEMORY else encoding
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == UTF8 else encoding
        with path.open("rb") as raw:
            unpacked = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
            yield raw, io.TextIOWrapper(unpacked, codec)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        problem = f"the gzip file is truncated or damaged after line {lines_read()}"
        raise SociolectError(f"{path}: {problem}. Fetch it again.") from error
    except OSError as error:
        raise SociolectError(f"{path}: {error.strerror}.") from error
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        raise _not_text(path, lines_read() + before.count(b"\n") + 1, encoding) from error
    except LookupError as error:
        raise SociolectError(f'encoding is "{encoding}", which is no text encoding.') from error


def _not_text(path: Path, line: int, encoding: str) -> EncodingError:
    return EncodingError.at(
        path,
        line,
        f"not {encoding.upper()} text. Save it as UTF-8, or name its encoding, such as cp1252, "
        "gb18030 or utf-16, in --encoding or data.encoding; for a table of speakers or "
        "conversations, in --speakers-encoding or data.speakers_encoding.",
    )


def suffix(path: Path) -> str:
    """The ending that tells a file's format: `.csv` for `Talks.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    """A file's name without that ending."""
    return normalize("NFC", Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem)


def corpus_name(corpus: Path) -> str:
    """A corpus's name, for files and titles. One in a folder named `chat` takes its parent's."""
    corpus = corpus.resolve()
    own = corpus.parent.name if stem(corpus).lower() in ("chat", "utterances") else stem(corpus)
    return re.sub(r"\W+", "-", own.lower()).strip("-") or "corpus"


def part_name(written: str) -> str:
    """One spelling for a part: `Dev` is `val`."""
    return _SPELLINGS.get(written.lower(), written.lower())


def part_of_folder(folder: Path) -> str:
    """The part that one of a path's folders is named after; else nothing."""
    return next((part for part in map(part_name, folder.parts) if part in PARTS), "")


def part_of_file(path: Path) -> str:
    """The part that a file's name speaks of, as `valid_split.csv` does; else nothing."""
    words = re.findall("[a-z]+", stem(path).lower())
    part = next((_SPELLINGS[word] for word in words if word in _SPELLINGS), "")
    # PersonalDialog's biased sets were picked for replies that reveal a profile.
    return f"biased {part}" if part and "biased" in words else part
