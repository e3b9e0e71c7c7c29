"""Keep what would single a participant out from prompts, tables and reports."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.values import is_quantity, names_a_quantity
from sociolect.errors import format_list

log = logging.getLogger(__name__)

FEWEST_IN_A_GROUP = 3  # people
Told = Mapping[str, Collection[str] | None]
"""The attributes to keep, each with the values to keep, in lower case; or None for any value."""

USUAL = ("age", "gender")
_IDENTIFIER = re.compile(
    r"((first|last|full|real|given|family|middle|maiden|user|nick|sur|fore|speaker|participant) ?)?"
    r"name|pseudonym|initials|date of birth|birth ?(date|day)|dob"
    r"|(.* )?(e ?mail|(tele)?phone|address|post(al )?code)( .*)?"
)
_EMAIL = re.compile(r"[^@\s]@[^@\s.]+\.\w")
_SERIAL_NUMBER = re.compile(r"\+?\d{6,}(\.0)?")  # as a phone or a health number is written
_MANY_VALUES = 5
_MOST_FACTS = 300_000  # that are counted; they tell as much as millions would


class Census:
    """Counts the people with each value of each attribute."""

    def __init__(self, conversations: Iterable[Conversation] = ()) -> None:
        self._people: dict[str, Counter[str]] = defaultdict(Counter)
        self._counted: set[tuple[str, str, str]] = set()
        self._of_conversations: set[str] = set()
        for talk in conversations:
            self.add(talk)

    def add(self, talk: Conversation) -> None:
        """Count a conversation's speakers, unless they have been."""
        self._of_conversations.update(talk.attributes)
        for code, speaker in talk.speakers.items() if len(self._counted) < _MOST_FACTS else ():
            for name, value in speaker.attributes.items():
                entry = talk.person(code), name, value.casefold()
                self._people[name][entry[-1]] += entry not in self._counted
                self._counted.add(entry)

    def identifying(self, asked: Collection[str] = ()) -> list[str]:
        """The attributes that single people out, and that nobody has asked for by name."""
        return [n for n in self._people if n not in (*USUAL, *asked) and self._singles_out(n)]

    def harmless(self, asked: Collection[str] = ()) -> dict[str, list[str] | None]:
        """The other attributes, each without the values that fewer than three people have."""
        left_out = self.identifying(asked)
        return {
            name: None
            if name in (*USUAL, *asked) or is_quantity(name, people)
            else sorted(value for value, count in people.items() if count >= FEWEST_IN_A_GROUP)
            for name, people in self._people.items()
            if name not in left_out
        }

    def _singles_out(self, name: str) -> bool:
        people = self._people[name]
        if is_identifier(name, people):
            return True
        has_serial_numbers = _has_serial_numbers(name, people)
        if not has_serial_numbers and (name in self._of_conversations or is_quantity(name, people)):
            return False
        rare = sum(count for count in people.values() if count < FEWEST_IN_A_GROUP)
        each_her_own = len(people) == people.total() >= FEWEST_IN_A_GROUP
        has_many_values = has_serial_numbers or len(people) >= _MANY_VALUES
        return each_her_own or (has_many_values and rare > people.total() / 2)


def is_identifier(name: str, values: Iterable[str]) -> bool:
    """Tell whether a column holds names or addresses, by its heading or by an email address."""
    heading = re.sub(r"[\W_]+", " ", name)
    return bool(_IDENTIFIER.fullmatch(heading)) or any(map(_EMAIL.search, values))


def _has_serial_numbers(name: str, values: Collection[str]) -> bool:
    """Tell whether most values are long whole numbers, under a heading that names no quantity."""
    n_serial = sum(bool(_SERIAL_NUMBER.fullmatch(re.sub("[ -]", "", value))) for value in values)
    return n_serial > len(values) / 2 and not names_a_quantity(name)


def say_left_out(names: Collection[str], way_to_ask: str) -> str | None:
    """Warn that some attributes are left out, if any are, and return the sentence."""
    if not names:
        return None
    log.warning(text := f"Left out what singles people out: {format_list(names, 20)}. {way_to_ask}")
    return text


def keeping(talks: Mapping[str, Conversation], told: Told) -> dict[str, Conversation]:
    """Some conversations, with only some attributes and values."""
    allowed = {name: None if values is None else set(values) for name, values in told.items()}

    def kept(facts: Mapping[str, str]) -> dict[str, str]:
        return {
            name: value
            for name, value in facts.items()
            if name in allowed and ((own := allowed[name]) is None or value.casefold() in own)
        }

    return {
        name: replace(
            talk,
            attributes=kept(talk.attributes),
            speakers={
                c: replace(s, attributes=kept(s.attributes)) for c, s in talk.speakers.items()
            },
        )
        for name, talk in talks.items()
    }


def without_attributes(
    talks: Mapping[str, Conversation], names: Collection[str]
) -> dict[str, Conversation]:
    """Some conversations without some attributes."""
    every = {name for talk in talks.values() for name in talk.attributes}
    every |= {n for talk in talks.values() for s in talk.speakers.values() for n in s.attributes}
    return keeping(talks, dict.fromkeys(every - {*names}))


def without_identifiers(
    talks: Mapping[str, Conversation], asked: Collection[str]
) -> tuple[Mapping[str, Conversation], list[str]]:
    """Leave out what singles people out, unless a formula has `asked` for it, and note it."""
    private = Census(talks.values()).identifying({name.removeprefix("partner_") for name in asked})
    note = say_left_out(private, "To use one, name it in a formula.")
    return (without_attributes(talks, private), [note]) if note else (talks, [])
