"""Write the prompts that tell a model the speakers' attributes, as lists or as prose.

The List, Sentence and Partner forms are those of Ostapenko et al. (2022).
"""

import logging
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from statistics import quantiles
from typing import Literal, NamedTuple

from sociolect.corpora import Speaker
from sociolect.corpora.conversation import Conversation
from sociolect.corpora.values import read_numbers
from sociolect.errors import SociolectError
from sociolect.prediction.phrases import Passage, Phrase

log = logging.getLogger(__name__)

ORDER = "order"  # who spoke first; it comes from the conversation, not from a table
SPEAKER = "speaker"  # the speaker's id, which a prompt has only if `data.attributes` names it

Cuts = dict[str, list[float]]
"""Maps each attribute in use to the cut points between its groups (none if it has no groups)."""
Form = Literal["list", "sentence", "partner"]

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_PRONOUNS = {"female": "she", "male": "he"}
_VOWELS = ("a", "e", "i", "o", "u")
_IDENTITY_ROLES = ("adjective", "noun", "modifier")  # in the order in which they follow "is a"
_ORDER_IN_LIST = "{ordinal} speaker"
_ORDER_IN_PROSE = "{name} speaks {ordinal}"
# A slot in an attribute's template is {they}, {value}, or a choice such as {is|are}.
_TEMPLATE_SLOT = re.compile(
    r"\{(?P<variable>they|value)\}|\{(?P<singular>[^{}|]*)\|(?P<plural>[^{}|]*)\}"
)


@dataclass
class Attribute:
    """Define how one speaker attribute is worded in a prompt, the text that describes speakers.

    Args:
        phrase: A template. `{value}` is the value, `{they}` the subject, and `{is|are}` a choice
            of singular and plural. By default the value alone, or "has NAME VALUE" in a clause.
        role: Its place in "X is a ADJECTIVE NOUN MODIFIER. CLAUSE, and CLAUSE."
        values: Words for coded values. Null marks a code for a missing value.
        prose_values: Other words for values in the two prose formats, `sentence` and `partner`.
        groups: Names for equal-sized groups of a numeric attribute, from the lowest.
    """

    phrase: str | None = None
    role: Literal["adjective", "noun", "modifier", "clause"] = "clause"
    values: dict[str, str | None] = field(default_factory=dict)
    prose_values: dict[str, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        codes = [*self.values, *self.prose_values]
        if any(isinstance(code, bool) for code in codes):
            raise SociolectError(
                "data.attributes: YAML reads a bare yes, no, true or false as a truth value. "
                'Put such a code in quotes, as "yes".'
            )

    def wording_of(self, raw: str | None, cuts: Sequence[float] = ()) -> str | None:
        """Return the wording of a speaker's `raw` attribute value, or None if it is missing.

        `cuts` are the cut points that put a numeric value into one of the named `groups`.
        """
        if raw is None:
            return None
        is_grouped = len(self.groups) == len(cuts) + 1
        if is_grouped:
            number = _parse_number(raw)
            if number is not None:
                group = self.groups[bisect_left(cuts, number)]
                return look_up_wording(self.values, group)
        return look_up_wording(self.values, raw)


DEFAULT_WORDING = {
    "age": Attribute(
        role="adjective",
        groups=["youngest", "younger", "older", "oldest"],
        prose_values={
            "youngest": "very young",
            "younger": "young",
            "older": "middle-aged",
            "oldest": "senior",
        },
    ),
    "gender": Attribute(role="noun", prose_values={"female": "{woman|women}", "male": "{man|men}"}),
}


def look_up_wording(words: Mapping[str, str | None], value: str) -> str | None:
    """Return the wording that `words` gives an attribute value, ignoring letter case.

    A value that isn't listed is returned as it is. None means that it codes a missing value.
    """
    folded_value = value.casefold()
    for code, entry in words.items():
        if str(code).casefold() == folded_value:  # YAML reads a code such as 1 as a number
            return entry
    return value


def fit_attributes(
    wording: Mapping[str, Attribute],
    leave_out: Collection[str],
    training: Sequence[Speaker],
    everyone: Sequence[Speaker],
) -> Cuts:
    """Choose the speaker attributes that prompts state, and return each one's cut points.

    Only attributes that training speakers have are chosen. A numeric one with named groups is cut
    at its quantiles in training, and any other has no cut points.

    Args:
        wording: How attributes are worded, which says whether each has groups.
        leave_out: The attributes that prompts should not have.
        training: The speakers of the training split.
        everyone: All the speakers of the corpus.
    """
    corpus_names = [name for speaker in everyone for name in speaker.attributes]
    names = dict.fromkeys([ORDER, *wording, *corpus_names])
    for name in leave_out:
        if name not in names:
            raise SociolectError(
                f'data.leave_out: no attribute is named "{name}". There are: {", ".join(names)}.'
            )

    cuts: Cuts = {}
    absent_from_training = []
    for name in names:
        if name in leave_out:
            continue
        attribute = wording.get(name, Attribute())
        cells = [
            speaker.attributes[name]
            for speaker in training
            if attribute.wording_of(speaker.attributes.get(name))
        ]
        numbers = [number for number in map(_parse_number, cells) if number is not None]
        if not cells and name != ORDER:
            absent_from_training.append(name)
        elif numbers and attribute.groups:
            if len(numbers) == 1:
                numbers = numbers * 2  # `quantiles` needs at least two
            cuts[name] = quantiles(numbers, n=len(attribute.groups), method="inclusive")
        else:
            cuts[name] = []
    if absent_from_training:
        log.warning(
            "Prompts leave out what no training speaker has: %s.", ", ".join(absent_from_training)
        )
    return cuts


def conversation_level_attributes(conversations: Iterable[Conversation]) -> set[str]:
    """Find the speaker attributes that describe a conversation, such as an episode's number.

    They are those that the conversation itself has too, and those that change between conversations
    for most of the people who are in several.
    """
    names: set[str] = set()
    values: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for conversation in conversations:
        for code, speaker in conversation.speakers.items():
            names.update(speaker.attributes.keys() & conversation.attributes.keys())
            for name, value in speaker.attributes.items():
                values[name][conversation.person(code)].append(value)
    for name, values_by_person in values.items():
        recurring_people = [cells for cells in values_by_person.values() if len(cells) > 1]
        n_changing = sum(len(set(cells)) > 1 for cells in recurring_people)
        if n_changing > len(recurring_people) / 2:
            names.add(name)
    return names


def with_ids_as_attributes(conversations: Mapping[str, Conversation]) -> dict[str, Conversation]:
    """Add each speaker's id as the attribute `SPEAKER`, so that a prompt can state it."""
    with_ids = {}
    for name, conversation in conversations.items():
        speakers = {
            code: replace(speaker, attributes={**speaker.attributes, SPEAKER: code})
            for code, speaker in conversation.speakers.items()
        }
        with_ids[name] = replace(conversation, speakers=speakers)
    return with_ids


def with_plain_numbers(
    conversations: Mapping[str, Conversation], names: Iterable[str]
) -> dict[str, Conversation]:
    """Return the corpus with the named speaker attributes' numbers in one standard format.

    That has a decimal point and no thousands separator. A value such as 1,200 is ambiguous without
    the other speakers' values. Afterwards, each value can be parsed alone.
    """
    all_speakers = [
        speaker
        for conversation in conversations.values()
        for speaker in conversation.speakers.values()
    ]
    plain_cells = {}
    for name in names:
        column = [
            speaker.attributes[name] for speaker in all_speakers if name in speaker.attributes
        ]
        for cell, number in read_numbers(name, column).items():
            plain_cells[name, cell] = f"{number:.15g}"

    def with_plain_cells(speaker: Speaker) -> Speaker:
        attributes = {
            name: plain_cells.get((name, cell), cell) for name, cell in speaker.attributes.items()
        }
        return replace(speaker, attributes=attributes)

    rewritten = {}
    for conversation_id, conversation in conversations.items():
        speakers = {
            code: with_plain_cells(speaker) for code, speaker in conversation.speakers.items()
        }
        rewritten[conversation_id] = replace(conversation, speakers=speakers)
    return rewritten


@lru_cache(maxsize=4096)
def _parse_number(cell: str) -> float | None:
    return read_numbers("a speaker's attribute", [cell]).get(cell)


class _Piece(NamedTuple):
    """A fragment of a speaker description: one attribute's phrase, or the words that link those.

    Only an attribute's phrase has `attribute` and `speaker` set.
    """

    text: str
    attribute: str | None = None
    speaker: str = ""


class _Subject(NamedTuple):
    """The grammatical subject of a sentence that describes one speaker, or several together.

    `values` maps each attribute to state to the wording of its value.
    """

    name: str
    values: dict[str, str]
    plural: bool = False


class Prompter:
    """Write prompts, the texts that describe a conversation's speakers to a model.

    Args:
        form: `list` for each speaker's attributes between commas, `sentence` for prose, or
            `partner` for prose that first says what the speakers share.
        wording: How attributes are worded. One that isn't here gets a plain clause.
        cuts: The attributes to state, each with any cut points that bin its numeric values, from
            `fit_attributes`.
    """

    def __init__(self, form: Form, wording: Mapping[str, Attribute], cuts: Cuts) -> None:
        self.form = form
        self.cuts = cuts
        self.wording = {name: wording.get(name, Attribute()) for name in cuts if name != ORDER}

    def without(self, attribute: str) -> "Prompter":
        """Return a copy of this writer of speaker descriptions that leaves out one attribute."""
        cuts = {name: cut_points for name, cut_points in self.cuts.items() if name != attribute}
        return Prompter(self.form, self.wording, cuts)

    def __call__(self, speakers: Mapping[int, Speaker]) -> Passage:
        """Write a description of some speakers for a model, and locate each attribute's phrase.

        The keys of `speakers` are their speaking order, from 0.
        """
        subjects = {rank: self._as_subject(speakers[rank]) for rank in sorted(speakers)}
        writers = {
            "list": self._write_list_form,
            "sentence": self._write_sentence_form,
            "partner": self._write_partner_form,
        }
        write_sentences = writers[self.form]
        return _to_passage(write_sentences(subjects))

    def _as_subject(self, speaker: Speaker) -> _Subject:
        """Return a speaker as a sentence's subject, with the wording of each known attribute."""
        values = {}
        for name, attribute in self.wording.items():
            value = attribute.wording_of(speaker.attributes.get(name), self.cuts[name])
            if value:
                values[name] = value
        return _Subject(speaker.id, values)

    def _write_list_form(self, subjects: Mapping[int, _Subject]) -> list[list[_Piece]]:
        """Describe each speaker in one sentence that lists their attributes between commas.

        The keys of `subjects` are the speaking order. Each sentence is a list of text fragments.
        """
        sentences = []
        for rank, subject in subjects.items():
            descriptions = self._order_phrase(subject, rank, _ORDER_IN_LIST)
            descriptions += self._attribute_phrases(subject, _IDENTITY_ROLES)
            opening = f"{subject.name} is " if descriptions else f"{subject.name} "
            items = descriptions + self._attribute_clauses(subject)
            if items:
                sentences.append([_Piece(opening), *_join(items, ", ")])
        return sentences

    def _write_sentence_form(self, subjects: Mapping[int, _Subject]) -> list[list[_Piece]]:
        """Describe each speaker in prose, and return each sentence as a list of text fragments.

        A speaker has up to three sentences: who they are ("A is a young woman from Wales"), any
        other attributes, and their place in the speaking order, which is their key in `subjects`.
        """
        sentences = []
        for rank, subject in subjects.items():
            gender = subject.values.get("gender", "")
            pronoun = _PRONOUNS.get(gender, subject.name)
            sentences.append(_with_subject(subject, self._identity_predicate(subject)))
            sentences.append(_join(self._attribute_clauses(subject, pronoun), ", and "))
            sentences.append(self._order_phrase(subject, rank, _ORDER_IN_PROSE))
        return sentences

    def _write_partner_form(self, subjects: Mapping[int, _Subject]) -> list[list[_Piece]]:
        """Describe in prose what all the speakers share, how each differs, and who speaks first.

        This is the prompt format named `partner`. `subjects` maps each speaker's place in the
        speaking order to their name and attributes. Each sentence is a list of text fragments.
        """
        shared_values = _shared_values(list(subjects.values()))
        group_name = ", ".join(subject.name for subject in subjects.values())
        group = _Subject(group_name, shared_values, plural=True)
        group_identity = self._identity_predicate(group)
        pronoun = "they" if group_identity else f"{group.name} all"
        sentences = [
            _with_subject(group, group_identity),
            _join(self._attribute_clauses(group, pronoun), ", and "),
        ]

        for subject in subjects.values():
            unshared_values = {
                name: value for name, value in subject.values.items() if name not in shared_values
            }
            individual = subject._replace(values=unshared_values)
            predicate = self._identity_predicate(individual)
            clauses = self._attribute_clauses(individual)
            if predicate and clauses:
                predicate.append(_Piece(" and "))
            predicate += _join(clauses, " and ")
            sentences.append(_with_subject(individual, predicate))

        ranks = list(subjects)
        if len(ranks) > 1:
            ranks.pop()  # the last speaker's rank follows from the others'
        for rank in ranks:
            sentences.append(self._order_phrase(subjects[rank], rank, _ORDER_IN_PROSE))
        return sentences

    def _identity_predicate(self, subject: _Subject) -> list[_Piece]:
        """Word who a speaker is, as the text fragments of "is a young woman from Wales"."""
        pieces = self._attribute_phrases(subject, _IDENTITY_ROLES)
        if not pieces:
            return []
        if subject.plural:
            verb = "are all "
        elif self._attribute_phrases(subject, ["noun"]):
            starts_with_vowel = pieces[0].text.lower().startswith(_VOWELS)
            verb = "is an " if starts_with_vowel else "is a "
        else:
            verb = "is "
        return [_Piece(verb), *_join(pieces, " ")]

    def _order_phrase(self, subject: _Subject, rank: int, template: str) -> list[_Piece]:
        """Word a speaker's place in the speaking order, as in "A speaks first".

        `rank` counts from 0, and `template` has the slots `{name}` and `{ordinal}`. The result is
        one text fragment, or none if speaker descriptions leave the order out.
        """
        if ORDER not in self.cuts:
            return []
        ordinal = _ORDINALS[rank] if rank < len(_ORDINALS) else "later"
        text = template.format(ordinal=ordinal, name=subject.name)
        return [_Piece(text, attribute=ORDER, speaker=subject.name)]

    def _attribute_clauses(self, subject: _Subject, pronoun: str = "") -> list[_Piece]:
        """Word a speaker's attributes that each take a clause, as in "she has job teacher"."""
        return self._attribute_phrases(subject, ["clause"], pronoun)

    def _attribute_phrases(
        self, subject: _Subject, roles: Sequence[str], pronoun: str = ""
    ) -> list[_Piece]:
        """Word a speaker's attributes that fill the given grammatical roles, in the roles' order.

        A role is `adjective`, `noun`, `modifier` or `clause`.
        """
        pieces = []
        for role in roles:
            for name, value in subject.values.items():
                if self.wording[name].role == role:
                    text = self._fill_template(name, value, pronoun, plural=subject.plural)
                    pieces.append(_Piece(text, attribute=name, speaker=subject.name))
        return pieces

    def _fill_template(self, name: str, value: str, pronoun: str, *, plural: bool) -> str:
        """Fill in the template of the speaker attribute `name`, to word its `value`.

        `pronoun` fills the slot `{they}`, and `plural` picks the form in a slot such as `{is|are}`.
        """
        attribute = self.wording[name]
        if attribute.phrase:
            template = attribute.phrase
        elif attribute.role == "clause":
            template = "{they} {has|have} " + name.replace("_", " ") + " {value}"
        else:
            template = "{value}"
        if self.form != "list":
            prose_value = look_up_wording(attribute.prose_values, value)
            if prose_value != value:
                # It joins the template, because it may hold a slot such as {woman|women}.
                template = template.replace("{value}", prose_value or "")

        variables = {"they": pronoun, "value": value}

        def fill_slot(slot: re.Match[str]) -> str:
            if slot["variable"]:
                return variables[slot["variable"]]
            return slot["plural"] if plural else slot["singular"]

        # All slots are filled in one pass, so that braces in a speaker's value stay as text.
        text = _TEMPLATE_SLOT.sub(fill_slot, template)
        return " ".join(text.split())


def _shared_values(subjects: Sequence[_Subject]) -> dict[str, str]:
    """Find the attribute values that all the speakers share, ignoring letter case.

    A single speaker shares none.
    """
    first, *others = subjects
    if not others:
        return {}
    return {
        name: value
        for name, value in first.values.items()
        if all(other.values.get(name, "").casefold() == value.casefold() for other in others)
    }


def _with_subject(subject: _Subject, predicate: Sequence[_Piece]) -> list[_Piece]:
    """Put the subject's name before a predicate. An empty predicate gives an empty sentence."""
    if not predicate:
        return []
    return [_Piece(f"{subject.name} "), *predicate]


def _join(pieces: Sequence[_Piece], separator: str) -> list[_Piece]:
    """Return a list of text fragments with a separator between each two, like `str.join`."""
    joined: list[_Piece] = []
    for piece in pieces:
        if joined:
            joined.append(_Piece(separator))
        joined.append(piece)
    return joined


def _to_passage(sentences: Iterable[Sequence[_Piece]]) -> Passage:
    """Join sentences of text fragments into one text, and record each attribute phrase's span.

    Each sentence gets a capital and a full stop, and empty ones are skipped.
    """
    text = ""
    phrases = []
    for sentence in sentences:
        if not sentence:
            continue
        if text:
            text += " "
        sentence_start = len(text)
        for piece in sentence:
            piece_start = len(text)
            if piece_start == sentence_start:
                text += piece.text[:1].upper() + piece.text[1:]
            else:
                text += piece.text
            if piece.attribute:
                phrase = Phrase(
                    start=piece_start,
                    end=len(text),
                    speaker=piece.speaker,
                    attribute=piece.attribute,
                )
                phrases.append(phrase)
        text += "."
    return Passage(text, tuple(phrases))
