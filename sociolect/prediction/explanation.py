"""One prediction of a switch or a label, and what each thing that the model read adds to it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from rich.text import Text

from sociolect.corpora import Conversation
from sociolect.errors import SociolectError, listed, printable
from sociolect.results.tables import Cell, Table, as_html, figure

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    Place: TypeAlias = str | int | Sequence[str | int] | Mapping[str, Any] | Series
else:
    Place = Any

MAX_ROWS = 8  # of a table that is shown
# Each table's name, the field that its rows have, and its title.
_KINDS = (
    ("history", "family", "What in the history matters most"),
    ("phrases", "utterance", "The phrases that matter most"),
    ("attributes", "attribute", "The speaker attributes that matter most"),
)


class Attribution(NamedTuple):
    """A phrase, an attribute or a fact of the history, and what it adds to a probability.

    Attributes:
        speaker: Who said it, or whom it describes.
        utterance: A phrase's utterance, by its number.
        attribute: The attribute that it words, in a prompt.
        adds: The probability with it, less the probability without it.
        flips: Whether the model would decide otherwise without it.
        lil: A window model's estimate of `adds`, by LIL.
        family: The family of a fact of the history.
    """

    text: str
    speaker: str
    utterance: int | None
    attribute: str | None
    adds: float
    flips: bool
    lil: float | None = None
    family: str | None = None


def largest_first(attributions: Iterable[Attribution]) -> list[Attribution]:
    """Sort attributions from the one that changes the probability most."""
    return sorted(attributions, key=lambda attribution: -abs(attribution.adds))


class Explanation(ABC):
    """One prediction, and what really removing each thing that the model read does to it.

    `Run.explain` gives a `SwitchExplanation` or a `LabelExplanation`. Both have these members.
    """

    key: ClassVar[str]  # says what the tables' signs and stars mean

    @property
    @abstractmethod
    def probability(self) -> float:
        """The probability that is explained: of a switch, or of the predicted class."""

    @property
    @abstractmethod
    def attributions(self) -> Sequence[Attribution]:
        """Each thing that was read, from the one whose removal changes the probability most."""

    @property
    @abstractmethod
    def read(self) -> list[str]:
        """The lines of text that lead up to the prediction."""

    @property
    def phrases(self) -> "DataFrame":
        """Every phrase and attribute, from the one whose removal changes the probability most.

        `adds` is positive if it raises the probability, and `flips` says that the model would
        decide otherwise without it. A window model has `lil` too: LIL's estimate of `adds`.
        """
        phrases = [attribution for attribution in self.attributions if not attribution.family]
        table = self._frame(phrases, ("text", "speaker", "utterance", "attribute"))
        return table.astype({"utterance": "Int64"})

    @property
    def shown(self) -> list[Table]:
        """The tables that a terminal or a notebook shows."""
        return self._attribution_tables()

    def terminal_lines(self) -> list[Text]:
        """What a terminal shows before the tables."""
        return [Text(printable(line)) for line in (*self.read, "", repr(self))]

    def _frame(self, attributions: Sequence[Attribution], fields: Sequence[str]) -> "DataFrame":
        effects = ["adds", "flips"]
        if any(attribution.lil is not None for attribution in attributions):
            effects.append("lil")
        rows = [
            [
                *(getattr(attribution, field) for field in fields),
                self.probability - attribution.adds,
                *(getattr(attribution, field) for field in effects),
            ]
            for attribution in attributions
        ]
        return Table("", "", (*fields, "without", *effects), rows).to_pandas()

    def _attribution_tables(self) -> list[Table]:
        attributions = self.attributions
        has_lil = any(attribution.lil is not None for attribution in attributions)
        tables = []
        for name, source, title in _KINDS:
            fields = [source] if name == "history" else ["speaker", source]
            columns = ["text", *fields, "without it", "it adds"]
            if has_lil:
                columns.append("by LIL")
            of_this_kind = [row for row in attributions if getattr(row, source)]
            rows = [self._row(row, fields, has_lil) for row in of_this_kind[:MAX_ROWS]]
            if rows:
                tables.append(Table(name, title, columns, rows))
        return tables

    def _row(self, attribution: Attribution, fields: Sequence[str], has_lil: bool) -> list[Cell]:
        row: list[Cell] = [f"{attribution.text} *" if attribution.flips else attribution.text]
        row += [getattr(attribution, field) for field in fields]
        row += [self.probability - attribution.adds, figure(attribution.adds, "+.3f")]
        if has_lil:
            row.append(figure(attribution.lil or 0, "+.3f"))
        return row

    def _repr_html_(self) -> str:
        return as_html([*self.read, repr(self), *self.shown, self.key])


def read_place(at: Place | None) -> tuple[str | None, str | None]:
    """Split a place, in any of its forms, into its conversation, if it names one, and `U[:W]`."""
    if hasattr(at, "keys"):  # a row of predictions
        row: Any = at
        numbers = [str(int(row[key])) for key in ("utterance", "words", "position") if key in row]
        return str(row["conversation"]) if "conversation" in row else None, ":".join(numbers)
    if not isinstance(at, list | tuple):
        return None, None if at is None else str(at)
    if at and isinstance(at[0], str) and (len(at) == 3 or not at[0].isdecimal()):
        return at[0], ":".join(map(str, at[1:]))
    return None, ":".join(map(str, at))


def choose_conversation(
    conversations: Mapping[str, Conversation], name: str | None
) -> Conversation:
    """The conversation of some name, in any letter case, or else the only one."""
    matches = list(conversations)
    if name:
        matches = [match for match in matches if match.casefold() == name.casefold()]
    if len(matches) != 1:
        raise SociolectError(
            f"the transcript holds {'several' if matches else 'other'} conversations: "
            f"{listed(conversations)}. Name one with --conversation, or in Python with "
            "conversation=."
        )
    return conversations[matches[0]]
