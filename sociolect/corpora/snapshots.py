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
from typing import TYPE_CHECKING, Any, TypeAlias
from uuid import uuid4

from sociolect.corpora.conversation import Conversation, conversation_as_json
from sociolect.corpora.corpus import Corpus
from sociolect.errors import IN_MEMORY, SociolectError
from sociolect.folders import temporary_folder
from sociolect.formats import SNAPSHOT
from sociolect.outputs import writing_to
from sociolect.packaged import add_snapshots

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict
    from pandas import DataFrame

    Source: TypeAlias = (
        str | PathLike[str] | DataFrame | Dataset | DatasetDict | Corpus | Conversation
    )
else:
    Source = str  # all that a recipe can give, and so all that the settings parser should see

CONVERSATIONS = ".conversations"  # the ending of a Corpus's snapshot


def is_data(value: Any) -> bool:
    """Whether a value is talk or a table in memory. No library is imported to find out."""
    kinds = (("pandas", "DataFrame"), ("datasets", "Dataset"), ("datasets", "DatasetDict"))
    tables = tuple(getattr(sys.modules[m], name) for m, name in kinds if m in sys.modules)
    return isinstance(value, (Corpus, Conversation, *tables))


def source_name(source: Source, role: str) -> str:
    """A path as text, or the name of a new snapshot of data in memory.

    Args:
        source: What a user gave.
        role: The setting that she gave it for, such as `speakers`, for messages.
    """
    if isinstance(source, str | PathLike):
        return fspath(source)
    if isinstance(source, Conversation):
        source = Corpus({source.id: source}, Counter())
    if isinstance(source, Corpus):
        head = SNAPSHOT.stamped({"skipped": source.skipped})
        records = [head, *map(conversation_as_json, source.conversations.values())]
        return save_snapshot(role, CONVERSATIONS, map(_json, records))
    if not is_data(source):
        raise SociolectError(
            f"{role} is a {type(source).__name__}. Give a path, a DataFrame, a Dataset or a Corpus."
        )
    return save_snapshot(role, ".jsonl", map(_json, _rows(source, role)))


def save_snapshot(role: str, ending: str, lines: Iterable[str]) -> str:
    """Write some lines into a file that is named by its content, and return that name."""
    folder, digest = temporary_folder() / IN_MEMORY, sha256()
    with writing_to(folder):
        folder.mkdir(exist_ok=True)
        with (draft := folder / uuid4().hex).open("wb") as file:
            for line in lines:
                file.write(encoded := f"{line}\n".encode(errors="replace"))
                digest.update(encoded)
    name = f"{role}-{digest.hexdigest()[:16]}{ending}"
    draft.replace(folder / name)
    add_snapshots(folder.parent)
    return f"{IN_MEMORY}/{name}"


def is_snapshot(path: str | Path) -> bool:
    """Whether a path is that of a snapshot."""
    return Path(path).parent.name == IN_MEMORY


def _rows(table: Any, role: str) -> Iterator[Mapping[str, Any]]:
    if isinstance(table, dict):  # a DatasetDict
        return ({"split": part, **row} for part, own in table.items() for row in _rows(own, role))
    return dataset_rows(table) if hasattr(table, "with_format") else _frame_rows(table, role)


def _frame_rows(frame: Any, role: str) -> Iterator[Mapping[str, Any]]:
    """A named index counts as columns."""
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = list(map(str, frame.columns))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise SociolectError(f'the {role} in memory: two columns are named "{repeated[0]}".')
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return (dict(zip(names, row, strict=True)) for row in cells)


def dataset_rows(dataset: Any) -> Iterator[Mapping[str, Any]]:
    """Yield a Dataset's rows, in which a ClassLabel has its names, and not their numbers."""
    labels = {
        n: dict(enumerate(f.names)) for n, f in dataset.features.items() if hasattr(f, "names")
    }
    for row in dataset.with_format(None):
        yield row | {name: names.get(row[name]) for name, names in labels.items()}


def _json(record: Mapping[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False, default=_json_cell)


def _json_cell(value: Any) -> Any:
    if isinstance(value, date):
        return str(value).removesuffix(" 00:00:00")
    return value.tolist() if hasattr(value, "tolist") else str(value)
