"""Describe speakers in the paper's List, Sentence and Partner forms."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from sociolect.codeswitch.data.attributes import ORDER, Attribute, Cuts, look_up
from sociolect.codeswitch.data.phrases import Passage, Phrase
from sociolect.corpora import Speaker

Form = Literal["list", "sentence", "partner"]

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_PRONOUNS = {"female": "she", "male": "he"}


class _Piece(NamedTuple):
    """A run of prompt text: an attribute phrase, or the words between phrases."""

    text: str
    attribute: str | None = None
    speaker: str = ""


class _Subject(NamedTuple):
    """Whom a sentence is about, and the values that it states."""

    name: str
    values: dict[str, str]
    plural: bool = False


class Prompter:
    """Writes prompts of one form.

    Args:
        form: `list`, `sentence` or `partner`.
        wording: How attributes are worded. One that isn't here gets a plain clause.
        cuts: The attributes to use, from `fit_attributes`.
    """

    def __init__(self, form: Form, wording: Mapping[str, Attribute], cuts: Cuts) -> None:
        self.form = form
        self.cuts = cuts
        self.wording = {name: wording.get(name, Attribute()) for name in cuts if name != ORDER}

    def __call__(self, speakers: Mapping[int, Speaker]) -> Passage:
        """The prompt for speakers, keyed by the order (from 0) in which they first spoke."""
        subjects = {place: self._subject(speakers[place]) for place in sorted(speakers)}
        write = {"list": self._list, "sentence": self._sentence, "partner": self._partner}
        text, phrases = "", []
        for sentence in filter(None, write[self.form](subjects)):
            start = len(text) + bool(text)
            text += " " * bool(text)
            for piece in sentence:
                words = piece.text
                if len(text) == start:
                    words = words[:1].upper() + words[1:]
                if piece.attribute:
                    end = len(text) + len(words)
                    phrases.append(Phrase(len(text), end, piece.speaker, piece.attribute))
                text += words
            text += "."
        return Passage(text, tuple(phrases))

    def _subject(self, speaker: Speaker) -> _Subject:
        values = {
            name: attribute.value(speaker.attributes.get(name), self.cuts[name])
            for name, attribute in self.wording.items()
        }
        return _Subject(speaker.id, {name: value for name, value in values.items() if value})

    def _list(self, subjects: Mapping[int, _Subject]) -> list[list[_Piece]]:
        sentences = []
        for place, subject in subjects.items():
            items = self._order(subject, place, "{} speaker")
            items += self._phrases(subject, "adjective", "noun", "modifier")
            opening = _Piece(f"{subject.name} is " if items else f"{subject.name} ")
            items += self._phrases(subject, "clause")
            sentences.append([opening, *_join(items, ", ")] if items else [])
        return sentences

    def _sentence(self, subjects: Mapping[int, _Subject]) -> list[list[_Piece]]:
        sentences = []
        for place, subject in subjects.items():
            identity = self._identity(subject)
            pronoun = _PRONOUNS.get(subject.values.get("gender", ""), subject.name)
            sentences += [
                identity and [_Piece(f"{subject.name} "), *identity],
                _join(self._phrases(subject, "clause", they=pronoun), ", and "),
                self._order(subject, place, "{name} speaks {}"),
            ]
        return sentences

    def _partner(self, subjects: Mapping[int, _Subject]) -> list[list[_Piece]]:
        first, *others = subjects.values()
        shared = {
            name: value
            for name, value in first.values.items()
            if others and all(o.values.get(name, "").casefold() == value.casefold() for o in others)
        }
        group = _Subject(", ".join(s.name for s in subjects.values()), shared, plural=True)
        identity = self._identity(group)
        they = "they" if identity else f"{group.name} all"
        sentences = [
            identity and [_Piece(f"{group.name} "), *identity],
            _join(self._phrases(group, "clause", they=they), ", and "),
        ]
        for subject in subjects.values():
            own = subject._replace(
                values={n: v for n, v in subject.values.items() if n not in shared}
            )
            identity, clauses = self._identity(own), self._phrases(own, "clause")
            link = [_Piece(" and ")] if identity and clauses else []
            said = [*identity, *link, *_join(clauses, " and ")]
            sentences.append(said and [_Piece(f"{subject.name} "), *said])
        # The last speaker's place follows from the others'.
        for place, subject in list(subjects.items())[: max(1, len(others))]:
            sentences.append(self._order(subject, place, "{name} speaks {}"))
        return sentences

    def _identity(self, subject: _Subject) -> list[_Piece]:
        """Words such as "is a young woman from Wales"."""
        pieces = self._phrases(subject, "adjective", "noun", "modifier")
        if not pieces:
            return []
        if subject.plural:
            verb = "are all "
        elif self._phrases(subject, "noun"):
            verb = "is an " if pieces[0].text.lower().startswith(tuple("aeiou")) else "is a "
        else:
            verb = "is "
        return [_Piece(verb), *_join(pieces, " ")]

    def _order(self, subject: _Subject, place: int, template: str) -> list[_Piece]:
        if ORDER not in self.cuts:
            return []
        ordinal = _ORDINALS[place] if place < len(_ORDINALS) else "later"
        return [_Piece(template.format(ordinal, name=subject.name), ORDER, subject.name)]

    def _phrases(self, subject: _Subject, *roles: str, they: str = "") -> list[_Piece]:
        return [
            _Piece(self._word(name, value, they, subject.plural), name, subject.name)
            for role in roles
            for name, value in subject.values.items()
            if self.wording[name].role == role
        ]

    def _word(self, name: str, value: str, they: str, plural: bool) -> str:
        attribute = self.wording[name]
        template = attribute.phrase or "{value}"
        if attribute.role == "clause" and not attribute.phrase:
            template = "{they} {has|have} " + name.replace("_", " ") + " {value}"
        if self.form != "list" and (prose := look_up(attribute.prose_values, value)) != value:
            template = template.replace("{value}", prose or "")
        # One pass, so that braces in a speaker's own answer stay text.
        slots = {"they": they, "value": value}
        filled = re.sub(
            r"\{(they|value)\}|\{([^{}|]*)\|([^{}|]*)\}",
            lambda slot: slots[slot[1]] if slot[1] else slot[3 if plural else 2],
            template,
        )
        return " ".join(filled.split())


def _join(pieces: Sequence[_Piece], separator: str) -> list[_Piece]:
    return [part for piece in pieces for part in (_Piece(separator), piece)][1:]
