"""Keep attributes that could identify a participant out of prompts, tables and reports."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.values import is_quantity, names_a_quantity
from sociolect.errors import format_list

log = logging.getLogger(__name__)

MIN_PEOPLE_PER_VALUE = 3  # people
AllowedValues = Mapping[str, Collection[str] | None]
"""The attributes to keep, each with the values to keep, in lower case; or None for any value."""

DEFAULT_ATTRIBUTES = ("age", "gender")
_IDENTIFIER = re.compile(
    r"((first|last|full|real|given|family|middle|maiden|user|nick|sur|fore|speaker|participant) ?)?"
    r"name|pseudonym|initials|date of birth|birth ?(date|day)|dob"
    r"|(.* )?(e ?mail|(tele)?phone|address|post(al )?code)( .*)?"
)
_EMAIL = re.compile(r"[^@\s]@[^@\s.]+\.\w")
_SERIAL_NUMBER = re.compile(r"\+?\d{6,}(\.0)?")  # as a phone or a health number is written
_MANY_VALUES = 5
_MAX_COUNTED_VALUES = 300_000  # a sample of this size tells as much as millions would


class AttributeCounter:
    """Counts the people with each value of each attribute, to find those that identify someone."""

    def __init__(self, conversations: Iterable[Conversation] = ()) -> None:
        self._value_counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._counted: set[tuple[str, str, str]] = set()
        self._conversation_attributes: set[str] = set()
        for conversation in conversations:
            self.add(conversation)

    def add(self, conversation: Conversation) -> None:
        """Count the attribute values of a conversation's speakers, each person only once."""
        self._conversation_attributes.update(conversation.attributes)
        if len(self._counted) >= _MAX_COUNTED_VALUES:
            return
        for code, speaker in conversation.speakers.items():
            for name, value in speaker.attributes.items():
                folded_value = value.casefold()
                entry = (conversation.person(code), name, folded_value)
                if entry not in self._counted:
                    self._counted.add(entry)
                    self._value_counts[name][folded_value] += 1

    def identifying_attributes(self, requested: Collection[str] = ()) -> list[str]:
        """List the attributes that could identify a person, except age, gender and `requested`."""
        exempt = {*DEFAULT_ATTRIBUTES, *requested}
        return [
            name for name in self._value_counts if name not in exempt and self._is_identifying(name)
        ]

    def shareable_values(self, requested: Collection[str] = ()) -> dict[str, list[str] | None]:
        """Map each non-identifying speaker attribute to its values that three or more people have.

        Age, gender, numeric attributes and those in `requested` map to None, which allows any
        value.
        """
        identifying = self.identifying_attributes(requested)
        allowed_values: dict[str, list[str] | None] = {}
        for name, counts in self._value_counts.items():
            if name in identifying:
                continue
            if name in DEFAULT_ATTRIBUTES or name in requested or is_quantity(name, counts):
                allowed_values[name] = None
            else:
                common = (value for value, count in counts.items() if count >= MIN_PEOPLE_PER_VALUE)
                allowed_values[name] = sorted(common)
        return allowed_values

    def _is_identifying(self, name: str) -> bool:
        """Tell whether an attribute is a name or address, or has a rare value for most people."""
        counts = self._value_counts[name]
        if is_identifier(name, counts):
            return True
        has_serial_numbers = _has_serial_numbers(name, counts)
        may_vary_freely = name in self._conversation_attributes or is_quantity(name, counts)
        if may_vary_freely and not has_serial_numbers:
            return False
        n_with_rare_value = sum(count for count in counts.values() if count < MIN_PEOPLE_PER_VALUE)
        are_all_unique = len(counts) == counts.total() >= MIN_PEOPLE_PER_VALUE
        has_many_values = has_serial_numbers or len(counts) >= _MANY_VALUES
        return are_all_unique or (has_many_values and n_with_rare_value > counts.total() / 2)


def is_identifier(name: str, values: Iterable[str]) -> bool:
    """Tell whether a column holds names or addresses, by its heading or by an email address."""
    heading = re.sub(r"[\W_]+", " ", name)
    return bool(_IDENTIFIER.fullmatch(heading)) or any(map(_EMAIL.search, values))


def _has_serial_numbers(name: str, values: Collection[str]) -> bool:
    """Tell whether most values are long whole numbers, under a heading that names no quantity."""
    n_serial = sum(bool(_SERIAL_NUMBER.fullmatch(re.sub("[ -]", "", value))) for value in values)
    return n_serial > len(values) / 2 and not names_a_quantity(name)


def warn_of_identifying_attributes(names: Collection[str], advice: str) -> str | None:
    """Log and return a warning that the named attributes were left out as identifying.

    `advice` ends the warning. Return None if `names` is empty.
    """
    if not names:
        return None
    warning = f"Left out attributes that could identify people: {format_list(names, 20)}. {advice}"
    log.warning(warning)
    return warning


def keep_allowed_values(
    conversations: Mapping[str, Conversation], allowed_values: AllowedValues
) -> dict[str, Conversation]:
    """Return the conversations with only the allowed speaker and conversation attributes.

    `allowed_values` maps each attribute to keep to its permitted values, or to None for any value.
    """
    value_sets = {
        name: None if values is None else set(values) for name, values in allowed_values.items()
    }

    def is_allowed(name: str, value: str) -> bool:
        if name not in value_sets:
            return False
        values = value_sets[name]
        return values is None or value.casefold() in values

    def allowed_attributes(attributes: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in attributes.items() if is_allowed(name, value)}

    filtered = {}
    for conversation_id, conversation in conversations.items():
        speakers = {
            code: replace(speaker, attributes=allowed_attributes(speaker.attributes))
            for code, speaker in conversation.speakers.items()
        }
        attributes = allowed_attributes(conversation.attributes)
        filtered[conversation_id] = replace(conversation, attributes=attributes, speakers=speakers)
    return filtered


def without_attributes(
    conversations: Mapping[str, Conversation], names: Collection[str]
) -> dict[str, Conversation]:
    """Return the conversations with the named speaker and conversation attributes removed."""
    all_names: set[str] = set()
    for conversation in conversations.values():
        all_names.update(conversation.attributes)
        for speaker in conversation.speakers.values():
            all_names.update(speaker.attributes)
    return keep_allowed_values(conversations, dict.fromkeys(all_names.difference(names)))


def without_identifiers(
    conversations: Mapping[str, Conversation], formula_variables: Collection[str]
) -> tuple[Mapping[str, Conversation], list[str]]:
    """Remove attributes that could identify a person, unless a regression formula uses them.

    Return the conversations, and a list that holds a warning if any attribute was removed.
    """
    requested = {name.removeprefix("partner_") for name in formula_variables}
    identifying = AttributeCounter(conversations.values()).identifying_attributes(requested)
    note = warn_of_identifying_attributes(identifying, "To use one, name it in a formula.")
    if not note:
        return conversations, []
    return without_attributes(conversations, identifying), [note]
