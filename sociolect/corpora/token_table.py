"""Read a table with a row for each token as it is, with its columns under their own names."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pandas import DataFrame, Series

from sociolect.corpora.attributes import attribute_rows, speaker_id
from sociolect.corpora.conversation import Conversation, Speaker
from sociolect.corpora.files import UTF8, Reading
from sociolect.corpora.privacy import Census, say_left_out
from sociolect.corpora.reading import corpus_files, find
from sociolect.corpora.snapshots import Source, source_name
from sociolect.corpora.tables import (
    MissingColumnError,
    column_name,
    read_table,
    unguarded,
    written_headers,
)
from sociolect.corpora.talk import typed
from sociolect.corpora.values import MISSING, age_in_years, names_a_quantity
from sociolect.errors import SociolectError, where

_OPTIONS = ("columns", "encoding", "speakers_encoding", "format")  # those that apply to one table


@dataclass(frozen=True)
class TokenTable:
    """A table of tokens.

    Attributes:
        cells: Its rows in their order, as text. A missing value is NaN.
        speaker: The name of the column that says who speaks.
    """

    cells: DataFrame
    speaker: str

    def typed(self) -> DataFrame:
        """Give the table with numbers in the columns that measure something."""
        columns = {name: _typed(name, cells) for name, cells in self.cells.items()}
        return DataFrame(columns | {self.speaker: self.cells[self.speaker]})

    def personal_columns(self) -> list[str]:
        """List the columns that never vary within a speaker."""
        most_values = self.cells.groupby(self.speaker).nunique().max()
        return list(most_values.index[most_values == 1])

    def without_identifiers(self, asked: Collection[str]) -> tuple["TokenTable", list[str]]:
        """Leave out what singles people out, unless it is `asked` for, and note that."""
        personal = self.cells.groupby(self.speaker)[self.personal_columns()].first()
        speakers = {
            code: Speaker(code, attributes.dropna().rename(column_name).to_dict(), shared=True)
            for code, attributes in personal.iterrows()
        }
        private = Census([Conversation("", (), speakers)]).identifying(asked)
        names = [name for name in personal if column_name(name) in private]
        note = say_left_out(names, "To use one, name it in a formula.")
        return TokenTable(self.cells.drop(columns=names), self.speaker), [note] if note else []


def read_token_table(table: Source, speakers: Source | None, reading: Reading) -> TokenTable:
    """Read one table of tokens, and add the columns of any table of speakers."""
    for option in reading.settings().keys() - set(_OPTIONS):
        raise SociolectError(
            f"--{option.replace('_', '-')} is for transcripts. With --outcome, the table has all "
            "its codes in its own columns."
        )
    path = find(source_name(table, "corpus"))
    if corpus_files(path) != [path]:
        raise SociolectError(f"{path} is a folder, and --outcome takes one table of tokens.")
    try:
        rows = [row for _, row in read_table(path, ["speaker"], reading)]
        headers = written_headers(path, ["speaker"], reading)
    except MissingColumnError as error:
        raise SociolectError(
            f"{error}\n--outcome takes a table with a row for each token. If its speakers' column "
            "has another name, give that, as --columns speaker=Subject."
        ) from error
    if not rows:
        raise SociolectError(f"{where(path)} has no rows.")

    if headers.get("original_speaker", "").lower() == "speaker":  # another column has that role
        del headers["original_speaker"]
    cells = _with_missing_values(DataFrame(rows, dtype=object)).rename(columns=headers)
    tokens = TokenTable(cells, headers["speaker"])
    if speakers is None:
        return tokens
    return _with_speaker_table(tokens, find(source_name(speakers, "speakers")), reading)


def _with_missing_values(cells: DataFrame) -> DataFrame:
    cells = cells.map(unguarded, na_action="ignore").astype(object)
    return cells.mask(cells.isin(MISSING))


def _with_speaker_table(tokens: TokenTable, path: Path, reading: Reading) -> TokenTable:
    """Add a speaker table's columns. Where the tokens have the same column, its values win."""
    attributes: dict[str, dict[str, str]] = {}
    for line, row in attribute_rows(path, "speaker", reading):
        code = speaker_id(row.pop("speaker"))
        if code and attributes.setdefault(code, row) != row:
            raise SociolectError.at(path, line, f'speaker "{code}" has other values above.')
    codes = tokens.cells[tokens.speaker].map(speaker_id, na_action="ignore")
    if not codes.isin(list(attributes)).any():
        raise SociolectError(f"{where(path)} is about none of the tokens' speakers.")

    headers = written_headers(
        path, ["speaker"], reading.afresh(encoding=reading.speakers_encoding or UTF8)
    )
    added = DataFrame.from_dict(attributes, "index", object).reindex(codes)
    cells = tokens.cells.copy()
    present = {column_name(name): name for name in cells}
    for name, values in _with_missing_values(added.set_axis(cells.index)).items():
        if name in present:
            cells[present[name]] = values.fillna(cells[present[name]])
        else:
            cells[headers[name]] = values
    return TokenTable(cells, tokens.speaker)


def _typed(name: str, cells: Series) -> Series:
    if names_a_quantity(name):
        ages = {cell: age_in_years(cell) for cell in cells.dropna().unique()}
        cells = cells.replace({cell: str(age) for cell, age in ages.items() if age is not None})
    return typed(name, cells.fillna("")).set_axis(cells.index)
