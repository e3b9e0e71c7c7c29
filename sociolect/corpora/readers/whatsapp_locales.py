"""Load the words that WhatsApp itself writes, from the table beside this file."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Phrases:
    """The phrases of every known language together, as `comparable` spells them.

    whatsapp_locales.toml says what each kind is.
    """

    languages: tuple[str, ...]
    joining: frozenset[str]
    morning: frozenset[str]
    afternoon: frozenset[str]
    notices: frozenset[str]
    attached: frozenset[str]
    edited: frozenset[str]
    placeholders: frozenset[str]
    polls: frozenset[str]


@cache
def known_phrases() -> Phrases:
    """Read the table."""
    table: dict[str, Any] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    languages = table["languages"]

    def in_any_language(kind: str) -> frozenset[str]:
        return frozenset(comparable(text) for row in languages.values() for text in row[kind])

    return Phrases(
        languages=tuple(languages),
        joining=frozenset(table["stamps"]["joining"]),
        morning=frozenset(table["stamps"]["morning"]),
        afternoon=frozenset(table["stamps"]["afternoon"]),
        notices=in_any_language("notices"),
        attached=in_any_language("attached"),
        edited=in_any_language("edited"),
        placeholders=in_any_language("placeholders"),
        polls=in_any_language("polls"),
    )


def comparable(text: str) -> str:
    """Spell a phrase without its letter case and its final full stop."""
    return text.lower().removesuffix(".")
