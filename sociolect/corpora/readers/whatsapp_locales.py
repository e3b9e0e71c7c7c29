"""Load the phrases that WhatsApp itself writes into an export, from whatsapp_locales.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Phrases:
    """The phrases that WhatsApp itself writes into exports, by kind, in all known languages.

    They are in lower case, without a final full stop. whatsapp_locales.toml says what each kind is.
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
    """Return the phrases that whatsapp_locales.toml lists. The file is read only once."""
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    languages = table["languages"]

    def in_any_language(kind: str) -> frozenset[str]:
        phrases: set[str] = set()
        for phrases_by_kind in languages.values():
            phrases.update(map(normalise_phrase, phrases_by_kind[kind]))
        return frozenset(phrases)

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


def normalise_phrase(text: str) -> str:
    """Return a phrase in lower case and without its final full stop, for comparing."""
    return text.lower().removesuffix(".")
