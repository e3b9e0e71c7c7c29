"""Read text files, plain or gzipped."""

import codecs
import gzip
import io
import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sociolect.corpora.conversation import Conversation
from sociolect.errors import IN_MEMORY, SociolectError

UTF8 = "utf-8"
MAX_LINE = 1_000_000  # characters
_ONE_A_LINE = "Each line must hold one whole record, as {…}."
_BAR: dict[str, Any] = {"unit": "B", "unit_scale": True, "delay": 5, "mininterval": 1}


@dataclass(frozen=True)
class Reading:
    """How a corpus's files are read, and what has been left out so far.

    Attributes:
        columns: The tables' own names for columns, by ours.
        encoding: The encoding of every text file.
        skipped: Counts by reason. A reader adds to them whatever it leaves out.
        format: A format's name, a reader, or a reader's dotted name. None goes by each file.
    """

    columns: Mapping[str, str] | None = None
    encoding: str = UTF8
    skipped: Counter[str] = field(default_factory=Counter)
    format: "str | Reader | None" = None


Reader = Callable[[Path, Reading], Conversation | Iterable[Conversation]]


def read_lines(path: Path, encoding: str = UTF8) -> Iterator[str]:
    """Stream the lines of a file, plain or `.gz`. A slow read gets a progress bar."""
    line, encoding = 0, UTF8 if path.parent.name == IN_MEMORY else encoding
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == UTF8 else encoding
        with (
            path.open("rb") as raw,
            tqdm(desc=path.name, total=path.stat().st_size, **_BAR) as bar,
        ):
            unpacked = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
            read = partial(io.TextIOWrapper(unpacked, codec).readline, MAX_LINE + 1)
            for line, text in enumerate(iter(read, ""), start=1):
                if len(text.removesuffix("\n")) > MAX_LINE:
                    raise SociolectError.at(path, line, f"longer than {MAX_LINE:,} characters.")
                if "\0" in text:
                    raise _not_text(path, line, encoding)
                if line % 1000 == 0:
                    bar.update(raw.tell() - bar.n)
                yield text
            bar.update(path.stat().st_size - bar.n)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise SociolectError(
            f"{path}: the gzip file is truncated or damaged after line {line}. Fetch it again."
        ) from error
    except OSError as error:
        raise SociolectError(f"{path}: {error.strerror}.") from error
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        raise _not_text(path, line + before.count(b"\n") + 1, encoding) from error
    except LookupError as error:
        raise SociolectError(f'encoding is "{encoding}", which is no text encoding.') from error


def _not_text(path: Path, line: int, encoding: str) -> SociolectError:
    return SociolectError.at(
        path,
        line,
        f"not {encoding.upper()} text. Save it as UTF-8, or for a corpus name its encoding, such "
        "as cp1252, gb18030 or utf-16, in data.encoding or --encoding.",
    )


def read_records(path: Path, encoding: str = UTF8) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the line number and the object of each line of a JSON Lines file that isn't empty."""
    for line, text in enumerate(read_lines(path, encoding), start=1):
        if text.isspace():
            continue
        try:
            record = json.loads(text)
            if "\\ud" in text or "\\uD" in text:  # half an emoji is valid JSON, but isn't text
                record = json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too large")
            raise SociolectError.at(path, line, f"broken JSON: {cause}. {_ONE_A_LINE}") from error
        if not isinstance(record, dict):
            raise SociolectError.at(path, line, f"not a JSON object. {_ONE_A_LINE}")
        yield line, record


def suffix(path: Path) -> str:
    """The ending that tells a file's format: `.csv` for `Talks.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    """A file's name without that ending."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
