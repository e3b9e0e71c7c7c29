"""Recognise words and speakers' names in a transcript's text, in the same way for every format."""

import re

# A lower-case word that a name may have, as in "Ana de la Cruz" and "Piet van der Berg".
_NAME_PARTICLE = re.compile(
    "de|del|della|di|d[ao]s?|du|l[aeo]s?|v[ao]n|de[nr]|te[nr]|bin|al|el|y|e"
)
# What a meeting's participant may go by, as in "iPhone de Ana" and "Sam (they/them)".
_DEVICE_OR_PRONOUNS = re.compile(r"\b(?:iPhone|iPad|Galaxy|Android)\b|\(\w+/\w+\)$")


def has_letter_or_digit(text: str) -> bool:
    """Return whether a text is more than punctuation, symbols and spaces."""
    return any(map(str.isalnum, text))


def looks_like_a_name(label: str) -> bool:
    """Return whether a speaker label is capitalised like a name, or is a number or a device."""
    first_word, *other_words = label.split()
    is_capitalised = not first_word[0].islower() and all(
        not word[0].islower() or _NAME_PARTICLE.fullmatch(word) for word in other_words
    )
    return is_capitalised or bool(_DEVICE_OR_PRONOUNS.search(label))
