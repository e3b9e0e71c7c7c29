"""Read a token table: one row for each token of a variable, under the user's own column names."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pandas import DataFrame, Series

from sociolect.corpora.attributes import attribute_rows, speaker_id
from sociolect.corpora.conversation import Conversation, Speaker
from sociolect.corpora.files import UTF8, Reading
from sociolect.corpora.privacy import AttributeCounter, warn_of_identifying_attributes
from sociolect.corpora.reading import corpus_files, resolve_source_path
from sociolect.corpora.snapshots import Source, path_or_snapshot
from sociolect.corpora.tables import (
    MissingColumnError,
    column_name,
    read_table,
    unescape_formula,
    written_headers,
)
from sociolect.corpora.values import MISSING, age_in_years, names_a_quantity
from sociolect.corpora.word_table import typed_column
from sociolect.errors import SociolectError, format_location

_TABLE_OPTIONS = ("columns", "encoding", "speakers_encoding", "format")


@dataclass(frozen=True)
class TokenTable:
    """A table with a row for each token of a linguistic variable.

    Attributes:
        cells: Its rows in their order, as text. A missing value is NaN.
        speaker: The name of the column that says who speaks.
    """

    cells: DataFrame
    speaker: str

    def with_numeric_columns(self) -> DataFrame:
        """Return the table with its quantities converted to numbers. Speaker ids stay text."""
        columns = {name: _typed_token_column(name, cells) for name, cells in self.cells.items()}
        return DataFrame(columns | {self.speaker: self.cells[self.speaker]})

    def speaker_level_columns(self) -> list[str]:
        """List the columns that describe speakers: those that are constant within each speaker."""
        most_values = self.cells.groupby(self.speaker).nunique().max()
        return list(most_values.index[most_values == 1])

    def without_identifiers(self, asked: Collection[str]) -> tuple["TokenTable", list[str]]:
        """Drop the columns that could identify a person, except those in `asked`.

        Returns:
            The table without them, and a list with a note that names them, if there are any.
        """
        personal = self.cells.groupby(self.speaker)[self.speaker_level_columns()].first()
        speakers = {
            code: Speaker(code, attributes.dropna().rename(column_name).to_dict(), shared=True)
            for code, attributes in personal.iterrows()
        }
        identifying = AttributeCounter([Conversation("", (), speakers)]).identifying_attributes(
            asked
        )
        names = [name for name in personal if column_name(name) in identifying]
        note = warn_of_identifying_attributes(names, "To use one, name it in a formula.")
        notes = [note] if note else []
        return TokenTable(self.cells.drop(columns=names), self.speaker), notes


def read_token_table(table: Source, speakers: Source | None, reading: Reading) -> TokenTable:
    """Read a table with a row for each token of a linguistic variable.

    If `speakers` names a speaker table, its columns are joined on.
    """
    for option in reading.settings():
        if option not in _TABLE_OPTIONS:
            raise SociolectError(
                f"--{option.replace('_', '-')} is for transcripts. With --outcome, the table has "
                "all its codes in its own columns."
            )
    path = resolve_source_path(path_or_snapshot(table, "corpus"))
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
        raise SociolectError(f"{format_location(path)} has no rows.")

    if headers.get("original_speaker", "").lower() == "speaker":  # another column has that role
        del headers["original_speaker"]
    cells = _with_missing_values(DataFrame(rows, dtype=object)).rename(columns=headers)
    tokens = TokenTable(cells, headers["speaker"])
    if speakers is None:
        return tokens
    return _with_speaker_table(
        tokens, resolve_source_path(path_or_snapshot(speakers, "speakers")), reading
    )


def _with_missing_values(cells: DataFrame) -> DataFrame:
    """Turn cells such as "NA" into NaN, and remove apostrophes that escape spreadsheet formulas."""
    cells = cells.map(unescape_formula, na_action="ignore").astype(object)
    return cells.mask(cells.isin(MISSING))


def _with_speaker_table(tokens: TokenTable, path: Path, reading: Reading) -> TokenTable:
    """Add a speaker table's columns. They override the tokens' columns of the same name."""
    attributes: dict[str, dict[str, str]] = {}
    for line, row in attribute_rows(path, "speaker", reading):
        code = speaker_id(row.pop("speaker"))
        if code and attributes.setdefault(code, row) != row:
            raise SociolectError.at(path, line, f'speaker "{code}" has other values above.')
    codes = tokens.cells[tokens.speaker].map(speaker_id, na_action="ignore")
    if not codes.isin(list(attributes)).any():
        raise SociolectError(f"{format_location(path)} is about none of the tokens' speakers.")

    speakers_reading = reading.afresh(encoding=reading.speakers_encoding or UTF8)
    headers = written_headers(path, ["speaker"], speakers_reading)
    added = DataFrame.from_dict(attributes, orient="index", dtype=object).reindex(codes)
    cells = tokens.cells.copy()
    token_headers = {column_name(name): name for name in cells}
    for name, values in _with_missing_values(added.set_axis(cells.index)).items():
        if name in token_headers:
            cells[token_headers[name]] = values.fillna(cells[token_headers[name]])
        else:
            cells[headers[name]] = values
    return TokenTable(cells, tokens.speaker)


def _typed_token_column(name: str, cells: Series) -> Series:
    """Convert a column to numbers if it is a quantity. An age such as `2;06` becomes 2.5."""
    if names_a_quantity(name):
        ages = {cell: age_in_years(cell) for cell in cells.dropna().unique()}
        cells = cells.replace({cell: str(age) for cell, age in ages.items() if age is not None})
    return typed_column(name, cells.fillna("")).set_axis(cells.index)
