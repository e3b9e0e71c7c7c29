"""Show what each of a model's inputs adds to one prediction of a code-switch or a label."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from rich.text import Text

from sociolect.corpora import Conversation
from sociolect.errors import SociolectError, format_list, printable
from sociolect.results.tables import Cell, Table, as_html, number_cell

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    Place: TypeAlias = str | int | Sequence[str | int] | Mapping[str, Any] | Series
else:
    Place = Any

MAX_ROWS = 8  # of a table that is shown


class _Kind(NamedTuple):
    """Define the table that shows the effects of removing one kind of model input.

    The kinds are conversation-history features, dialogue phrases and speaker attributes.

    Attributes:
        defining_field: The field of `Attribution` that only this kind has a value for.
        shown_fields: The fields that the table shows beside the text.
    """

    name: str
    title: str
    defining_field: str
    shown_fields: tuple[str, ...]


_KINDS = (
    _Kind("history", "What in the history matters most", "family", ("family",)),
    _Kind("phrases", "The phrases that matter most", "utterance", ("speaker", "utterance")),
    _Kind(
        "attributes",
        "The speaker attributes that matter most",
        "attribute",
        ("speaker", "attribute"),
    ),
)


class Attribution(NamedTuple):
    """Hold what one input adds to a predicted probability, as measured by removing that input.

    The input is a phrase, a speaker attribute, or a fact: a set of related conversation-history
    features.

    Attributes:
        text: The phrase, or the attribute or the fact in words.
        speaker: Who said it, or whom it describes.
        utterance: The number of its utterance, if it is in the dialogue.
        attribute: The attribute that it states, if it is in a prompt.
        adds: The probability with it, less the probability without it.
        flips: Whether the model would decide otherwise without it.
        lil: The estimate of `adds` by the phrase-relevance head (LIL), if the model has one.
        family: Its broader group of features, such as turn-taking, if it is a fact.
    """

    text: str
    speaker: str
    utterance: int | None
    attribute: str | None
    adds: float
    flips: bool
    lil: float | None = None
    family: str | None = None


def sort_by_effect_size(attributions: Iterable[Attribution]) -> list[Attribution]:
    """Sort inputs' effects on a predicted probability by absolute size, from the largest."""
    return sorted(attributions, key=lambda attribution: -abs(attribution.adds))


class Explanation(ABC):
    """An explanation shows how one prediction changes when each of the model's inputs is removed.

    `Run.explain` gives a `SwitchExplanation` or a `LabelExplanation`. Both have these members.
    """

    key: ClassVar[str]  # says what the tables' signs and stars mean

    @property
    @abstractmethod
    def probability(self) -> float:
        """Return the probability being explained: of a code-switch, or of the predicted class."""

    @property
    @abstractmethod
    def attributions(self) -> Sequence[Attribution]:
        """List what each model input adds to the predicted probability, from the largest change.

        An input, such as a phrase or a speaker attribute, is measured by removing it.
        """

    @property
    @abstractmethod
    def read(self) -> list[str]:
        """Return the text that the model read before making this prediction, as a list of lines."""

    @property
    def phrases(self) -> "DataFrame":
        """Tabulate every phrase and attribute, from the one that changes the probability most.

        `adds` is positive if it raises the probability, and `flips` says that the model would
        decide otherwise without it. If the model has a phrase-relevance head (LIL), `lil` is that
        head's estimate of `adds`.
        """
        phrases = [attribution for attribution in self.attributions if not attribution.family]
        table = self._to_frame(phrases, ("text", "speaker", "utterance", "attribute"))
        return table.astype({"utterance": "Int64"})

    @property
    def shown(self) -> list[Table]:
        """Return the tables to display, which list the inputs that change the prediction most."""
        return self._attribution_tables()

    def terminal_lines(self) -> list[Text]:
        """Return the input text and a sentence on the prediction, as lines for a terminal."""
        return [Text(printable(line)) for line in (*self.read, "", repr(self))]

    def _to_frame(self, attributions: Sequence[Attribution], fields: Sequence[str]) -> "DataFrame":
        """Return a DataFrame with a row for each model input whose removal was measured.

        Its columns are `fields`, the probability `without` the input, what it `adds`, whether its
        removal `flips` the decision, and any estimate of `adds` by the phrase-relevance head
        (`lil`).
        """
        effect_fields = ["adds", "flips"]
        if _has_lil_estimates(attributions):
            effect_fields.append("lil")
        rows = []
        for attribution in attributions:
            description = [getattr(attribution, field) for field in fields]
            probability_without = self.probability - attribution.adds
            effects = [getattr(attribution, field) for field in effect_fields]
            rows.append([*description, probability_without, *effects])
        return Table("", "", (*fields, "without", *effect_fields), rows).to_pandas()

    def _attribution_tables(self) -> list[Table]:
        """Tabulate the inputs whose removal changes the predicted probability most.

        There is a table for each kind that is present: conversation-history features, dialogue
        phrases and speaker attributes.
        """
        attributions = self.attributions
        has_lil = _has_lil_estimates(attributions)
        tables = []
        for kind in _KINDS:
            columns = ["text", *kind.shown_fields, "without it", "it adds"]
            if has_lil:
                columns.append("by LIL")
            of_this_kind = [row for row in attributions if getattr(row, kind.defining_field)]
            rows = [self._format_row(row, kind, has_lil) for row in of_this_kind[:MAX_ROWS]]
            if rows:
                tables.append(Table(kind.name, kind.title, columns, rows))
        return tables

    def _format_row(self, attribution: Attribution, kind: _Kind, has_lil: bool) -> list[Cell]:
        """Return the table row for one input's effect, starred if its removal flips the decision.

        `kind` says which fields to show. `has_lil` adds a cell for the phrase-relevance head's
        estimate of the effect.
        """
        row: list[Cell] = [f"{attribution.text} *" if attribution.flips else attribution.text]
        row += [getattr(attribution, field) for field in kind.shown_fields]
        row += [self.probability - attribution.adds, number_cell(attribution.adds, "+.3f")]
        if has_lil:
            row.append(number_cell(attribution.lil or 0, "+.3f"))
        return row

    def _repr_html_(self) -> str:
        return as_html([*self.read, repr(self), *self.shown, self.key])


def _has_lil_estimates(attributions: Iterable[Attribution]) -> bool:
    return any(attribution.lil is not None for attribution in attributions)


def parse_place(at: Place | None) -> tuple[str | None, str | None]:
    """Parse which prediction to explain, and return (conversation, position).

    The position is `U` for utterance U, or `U:W` for word W of it.

    Args:
        at: `"U:W"`, an utterance's number, a row of predictions, or a sequence of an optional
            conversation, an utterance and an optional word. Whatever it lacks is returned as None.
    """
    if at is None:
        return None, None
    if not isinstance(at, int | Sequence) and hasattr(at, "keys"):  # a row of predictions
        row: Mapping[str, Any] | Series = at
        conversation = str(row["conversation"]) if "conversation" in row else None
        numbers = [int(row[key]) for key in ("utterance", "words", "position") if key in row]
        return conversation, ":".join(map(str, numbers))
    if not isinstance(at, list | tuple):
        return None, str(at)
    if at and isinstance(at[0], str):
        # A conversation's name may be all digits, but then an utterance and a word must follow.
        is_conversation = len(at) == 3 or not at[0].isdecimal()
        if is_conversation:
            return at[0], ":".join(map(str, at[1:]))
    return None, ":".join(map(str, at))


def choose_conversation(
    conversations: Mapping[str, Conversation], name: str | None
) -> Conversation:
    """Return the conversation called `name`, in any letter case, or the only one if it is None.

    Raise an error unless exactly one matches.
    """
    matches = list(conversations)
    if name:
        matches = [match for match in matches if match.casefold() == name.casefold()]
    if len(matches) != 1:
        raise SociolectError(
            f"the transcript holds {'several' if matches else 'other'} conversations: "
            f"{format_list(conversations)}. Name one with --conversation, or in Python with "
            "conversation=."
        )
    return conversations[matches[0]]
