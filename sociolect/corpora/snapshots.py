"""Save a DataFrame, a Dataset or a Corpus as a file, so that a setting can name it.

The file is then read, fingerprinted and cached as any other is, and a run can keep a copy.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from hashlib import sha256
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias
from uuid import uuid4

from sociolect.corpora.conversation import Conversation, conversation_as_json
from sociolect.corpora.corpus import Corpus
from sociolect.errors import IN_MEMORY, SociolectError
from sociolect.folders import temporary_folder
from sociolect.formats import SNAPSHOT
from sociolect.outputs import reporting_write_errors
from sociolect.packaged import add_snapshot_folder

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict
    from pandas import DataFrame

    Source: TypeAlias = (
        str | PathLike[str] | DataFrame | Dataset | DatasetDict | Corpus | Conversation
    )
else:
    Source = str  # all that a recipe can give, and so all that the settings parser should see

CORPUS_SNAPSHOT_SUFFIX = ".conversations"
_TABLE_CLASSES = (("pandas", "DataFrame"), ("datasets", "Dataset"), ("datasets", "DatasetDict"))
_NAME_DIGEST_LENGTH = 16  # hexadecimal digits


def is_in_memory_data(value: object) -> bool:
    """Return whether a value is a corpus, a conversation or a table in memory.

    No library is imported to find out: a DataFrame can only exist once pandas has been.
    """
    classes = [Corpus, Conversation]
    for module, name in _TABLE_CLASSES:
        if module in sys.modules:
            classes.append(getattr(sys.modules[module], name))
    return isinstance(value, tuple(classes))


def path_or_snapshot(source: Source, setting: str) -> str:
    """Return the path of a corpus or a table as text. Data in memory is saved to a file first.

    Args:
        source: A path, or data in memory.
        setting: The option for which it was given, such as `speakers`, for messages.
    """
    if isinstance(source, str | PathLike):
        return fspath(source)
    if isinstance(source, Conversation):
        source = Corpus({source.id: source}, Counter())
    if isinstance(source, Corpus):
        header = SNAPSHOT.stamped({"skipped": source.skipped})
        records = [header, *map(conversation_as_json, source.conversations.values())]
        return save_snapshot(setting, CORPUS_SNAPSHOT_SUFFIX, map(_json_line, records))
    if not is_in_memory_data(source):
        raise SociolectError(
            f"{setting} is a {type(source).__name__}. "
            "Give a path, a DataFrame, a Dataset or a Corpus."
        )
    return save_snapshot(setting, ".jsonl", map(_json_line, _table_rows(source, setting)))


def save_snapshot(setting: str, extension: str, lines: Iterable[str]) -> str:
    """Save in-memory data, given as lines of text, to a temporary file, and return its name.

    The name is made of `setting` (the option that was given the data, such as `speakers`), a hash
    of the content, and `extension`.
    """
    folder = temporary_folder() / IN_MEMORY
    draft = folder / uuid4().hex
    digest = sha256()
    with reporting_write_errors(folder):
        folder.mkdir(exist_ok=True)
        with draft.open("wb") as file:
            for line in lines:
                encoded = f"{line}\n".encode(errors="replace")
                file.write(encoded)
                digest.update(encoded)
    name = f"{setting}-{digest.hexdigest()[:_NAME_DIGEST_LENGTH]}{extension}"
    draft.replace(folder / name)
    add_snapshot_folder(folder.parent)
    return f"{IN_MEMORY}/{name}"


def is_snapshot(path: str | Path) -> bool:
    """Return whether a path is that of a file in which data from memory was saved."""
    return Path(path).parent.name == IN_MEMORY


def _table_rows(
    table: "DataFrame | Dataset | DatasetDict", setting: str
) -> Iterator[Mapping[str, object]]:
    """Yield the rows of a table in memory. Those of a DatasetDict get a `split` column."""
    if isinstance(table, dict):  # a DatasetDict
        return (
            {"split": part, **row}
            for part, dataset in table.items()
            for row in _table_rows(dataset, setting)
        )
    if hasattr(table, "with_format"):
        return dataset_rows(table)
    return _frame_rows(table, setting)


def _frame_rows(frame: "DataFrame", setting: str) -> Iterator[Mapping[str, object]]:
    """Yield a DataFrame's rows, with None for missing values. A named index counts as columns."""
    index_names = [name for name in frame.index.names if name and name not in frame.columns]
    if index_names:
        frame = frame.reset_index(index_names)
    names = list(map(str, frame.columns))
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise SociolectError(f'the {setting} in memory: two columns are named "{repeated[0]}".')
    cells = frame.astype(object).where(frame.notna(), None)
    return (dict(zip(names, row, strict=True)) for row in cells.itertuples(index=False, name=None))


def dataset_rows(dataset: "Dataset") -> Iterator[Mapping[str, object]]:
    """Yield a Dataset's rows, in which a ClassLabel has its names, and not their numbers."""
    class_names = {
        column: dict(enumerate(feature.names))
        for column, feature in dataset.features.items()
        if hasattr(feature, "names")
    }
    for row in dataset.with_format(None):
        yield row | {column: names.get(row[column]) for column, names in class_names.items()}


def _json_line(record: Mapping[str, object]) -> str:
    return json.dumps(record, ensure_ascii=False, default=_to_json_type)


def _to_json_type(value: object) -> object:
    """Convert a date, a NumPy value or any other object to a type that JSON has."""
    if isinstance(value, date):
        return str(value).removesuffix(" 00:00:00")
    return value.tolist() if hasattr(value, "tolist") else str(value)
