"""Define the options for reading a corpus, read plain or gzipped text, and interpret file names."""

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
_PART_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    "test": "test",
}
_PROGRESS_INTERVAL = 1000  # lines


@dataclass(kw_only=True)
class ReadingOptions:
    """The options for reading a corpus's files, which recipes, commands and Python calls all take.

    Args:
        columns: For each of our column names, the table's own; in a token file, its number.
        encoding: The encoding of the corpus's text files.
        format: A format's name, or a reader of your own, as my_file.read. By default, it is
            detected from each file's name and header.
        tiers: The ELAN or Praat tiers that hold speech. By default, they are chosen by their names.
        language_tiers: The ELAN or Praat tiers that hold each word's language.
        conversations: A table of conversation attributes. Its split column says which are for
            training, validation and test.
        speakers_encoding: The encoding of the speaker and conversation tables and the codes, if
            not UTF-8.
        codes: A table of words, utterances or switches that sociolect wrote, with your own columns.
        join_files: Make one conversation of the files in each folder, or of those whose name is the
            same up to its last _ or -. Each file holds one speaker's utterances, with times.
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
            value = getattr(self, name)
            if isinstance(value, str):  # one tier may be given without a list
                setattr(self, name, [value])

    def settings(self) -> dict[str, Any]:
        """Return the options that differ from their defaults, by name."""
        overrides = {}
        for option in fields(ReadingOptions):
            value = getattr(self, option.name)
            # A value may be a DataFrame, which can't be compared with None.
            if value is not None and (option.default is None or value != option.default):
                overrides[option.name] = value
        return overrides

    def afresh(self, **changes: Any) -> "Reading":
        """Return a new `Reading` (the state of one pass over a corpus) with these options.

        `changes` overrides options. Its counts of skipped items and parsing decisions start empty.
        """
        return Reading(**self.settings() | changes)


@dataclass(kw_only=True)
class Reading(ReadingOptions):
    """The state of reading a corpus once: its options, and counts of what was decided or skipped.

    Attributes:
        skipped: Counts by reason. A reader adds to them whatever it leaves out.
        choices: Counts of what a reader decided by itself, such as which tiers hold speech.
        guessed_notes: The bracketed texts of the current conversation that were left out as a
            transcriber's notes, on a guess.
    """

    skipped: Counter[str] = field(default_factory=Counter)
    choices: Counter[str] = field(default_factory=Counter)
    guessed_notes: list[str] = field(default_factory=list)
    # Whether a table's speaker ids are taken for people, though nothing has said that they are.
    ids_are_assumed: bool = field(default=False, init=False)
    # Whether the corpus is written chat, whose punctuation is its authors' own.
    is_written: bool = field(default=False, init=False)
    # The ids that a speaker table describes. Each is someone, even if it is spelt NA.
    described_speakers: set[str] = field(default_factory=set, init=False)


LineFilter = Callable[[int], bool]  # says, by a line's number, whether to read it
Reader = Callable[[Path, Reading], Conversation | Iterable[Conversation]]


def ids_are_people(options: ReadingOptions) -> bool:
    """Return whether the user said that each speaker id is a person: `--columns person=speaker`."""
    columns = options.columns or {}
    headers = {name.lower(): str(header).lower() for name, header in columns.items()}
    return headers.get("person") == headers.get("speaker", "speaker")


class EncodingError(SociolectError):
    """A file isn't text in the encoding that it was read with."""


def read_lines(path: Path, encoding: str = UTF8, wanted: LineFilter | None = None) -> Iterator[str]:
    """Yield the lines of a text file, plain or `.gz`. A slow read gets a progress bar.

    Args:
        path: The file.
        encoding: Its encoding.
        wanted: Selects lines by number, so that several processes can share a file. Each other line
            is yielded as a blank one.
    """
    line = 0
    size = path.stat().st_size if path.exists() else 0
    shows_progress = wanted is None or wanted(1)  # of several processes, only one does
    with (
        _open_text(path, encoding, count_lines_read=lambda: line) as (binary_file, text_file),
        tqdm(
            desc=path.name,
            total=size,
            unit="B",
            unit_scale=True,
            delay=5,
            mininterval=1,
            disable=not shows_progress,
        ) as progress_bar,
    ):
        read_line = partial(text_file.readline, MAX_LINE + 1)
        for line, text in enumerate(iter(read_line, ""), start=1):
            if wanted and not wanted(line):
                yield "\n"
                continue
            if len(text) > MAX_LINE and len(text.removesuffix("\n")) > MAX_LINE:
                raise SociolectError.at(path, line, f"longer than {MAX_LINE:,} characters.")
            if "\0" in text:
                raise _encoding_error(path, line, encoding)
            if line % _PROGRESS_INTERVAL == 0:
                progress_bar.update(binary_file.tell() - progress_bar.n)
            yield normalize("NFC", text)
        progress_bar.update(size - progress_bar.n)


def read_text(path: Path, encoding: str = UTF8, max_characters: int | None = None) -> str:
    """Return the text of a file, plain or `.gz`: all of it, or only its first `max_characters`."""
    if max_characters is None and path.stat().st_size > 2 * MAX_DOCUMENT:
        raise file_too_large_error(path)
    with _open_text(path, encoding, count_lines_read=lambda: 0) as (_, text_file):
        text = text_file.read(max_characters or MAX_DOCUMENT + 1)
    if len(text) > MAX_DOCUMENT:
        raise file_too_large_error(path)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise _encoding_error(path, line, encoding)
    return normalize("NFC", text)


def file_too_large_error(path: Path) -> SociolectError:
    """Return the error for a file that is too large to be parsed whole."""
    return SociolectError(f"{path} holds over {MAX_DOCUMENT // 10**6} MB. Divide it into files.")


@contextmanager
def _open_text(
    path: Path, encoding: str, count_lines_read: Callable[[], int]
) -> Iterator[tuple[io.BufferedReader, io.TextIOWrapper]]:
    """Open a plain or gzipped file as bytes and as text, and turn failures into `SociolectError`.

    `count_lines_read` is called after a failure, to name the line in the message.
    """
    if path.parent.name == IN_MEMORY:
        encoding = UTF8
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == UTF8 else encoding
        is_gzipped = path.suffix.lower() == ".gz"
        with path.open("rb") as binary_file:
            unpacked = gzip.GzipFile(fileobj=binary_file) if is_gzipped else binary_file
            yield binary_file, io.TextIOWrapper(unpacked, codec)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        problem = f"the gzip file is truncated or damaged after line {count_lines_read()}"
        raise SociolectError(f"{path}: {problem}. Fetch it again.") from error
    except OSError as error:
        raise SociolectError(f"{path}: {error.strerror}.") from error
    except UnicodeError as error:
        line = count_lines_read() + 1
        if isinstance(error, UnicodeDecodeError):  # the decoder reads several lines ahead
            line += error.object[: error.start].count(b"\n")
        raise _encoding_error(path, line, encoding) from error
    except LookupError as error:
        raise SociolectError(f'encoding is "{encoding}", which is no text encoding.') from error


def _encoding_error(path: Path, line: int, encoding: str) -> EncodingError:
    return EncodingError.at(
        path,
        line,
        f"not {encoding.upper()} text. Save it as UTF-8, or name its encoding, such as cp1252, "
        "gb18030 or utf-16, in --encoding or data.encoding; for a table of speakers or "
        "conversations, in --speakers-encoding or data.speakers_encoding.",
    )


def suffix(path: Path) -> str:
    """Return a file's extension in lower case, ignoring `.gz`: `.csv` for `Calls.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    """Return a file's name without its extension and any `.gz`: `Calls` for `Calls.CSV.gz`."""
    name = path.stem
    if path.suffix.lower() == ".gz":
        name = Path(name).stem
    return normalize("NFC", name)


def corpus_name(corpus: Path) -> str:
    """Return a short name for a corpus, for file names and titles.

    A corpus at `chat` or `utterances` is named after the folder that it is in.
    """
    corpus = corpus.resolve()
    name = stem(corpus)
    if name.lower() in ("chat", "utterances"):
        name = corpus.parent.name
    return re.sub(r"\W+", "-", name.lower()).strip("-") or "corpus"


def part_name(name: str) -> str:
    """Normalise the name of a train/validation/test split: `val` for `Dev`."""
    return _PART_SPELLINGS.get(name.lower(), name.lower())


def part_of_folder(folder: Path) -> str:
    """Return the first split (`train`, `val` or `test`) named by a path's components, or ""."""
    for part in map(part_name, folder.parts):
        if part in PARTS:
            return part
    return ""


def part_of_file(path: Path) -> str:
    """Return the train/validation/test split that a file's name indicates, or "" if none.

    For example, `valid_split.csv` gives `val`.
    """
    words = re.findall("[a-z]+", stem(path).lower())
    for word in words:
        if word in _PART_SPELLINGS:
            part = _PART_SPELLINGS[word]
            # PersonalDialog's biased sets were picked for replies that reveal a profile.
            return f"biased {part}" if "biased" in words else part
    return ""
