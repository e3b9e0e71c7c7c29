"""Language tags: which name the same language, which two a corpus mixes, and where it switches."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from unicodedata import normalize

from sociolect.corpora.conversation import Conversation
from sociolect.errors import SociolectError, listed

MOST_LANGUAGES = 8  # to tag or describe
_NO_LANGUAGE = re.compile(
    r".*[&+/].*|[\W\d]*|o|other|both|mix(ed)?|amb(ig(uous)?)?|unk(nown)?|none|na|punct|nolg|univ|fw"
    r"|und|zxx|mul|mis|q[a-t][a-z]|[bi]-[a-z]+"  # ISO's codes for no one language; names' BIO tags
)
_NAMES = "ne"  # the shared tasks' tag for a named entity, and also Nepali's code
_REGIONAL = re.compile(r"([a-z]{2,3})[-_](?:[a-z]{2}|[a-z]{4}|\d{3})")
_NAMED_IN = ("en", "es", "fr", "de", "it", "pt", "nl", "cy", "tr", "ru", "zh", "ja", "ar", "hi")


@lru_cache(2**10)
def language_tag(written: str) -> str:
    """A tag as a table or a tier has it, in lower case. `_` stands for none."""
    tag = normalize("NFKC", written).strip().lower().rstrip(".")
    return "" if tag == "_" else tag


@cache
def language_code(tag: str) -> str:
    """One code for all spellings of a language, as `eng`, `en-us` and `english`; else the tag."""
    if regional := _REGIONAL.fullmatch(tag):
        return language_code(regional[1])
    if not (is_language(tag) and tag.isalpha()):
        return tag
    import langcodes  # slow to import

    try:
        if len(tag) <= 3:
            return langcodes.standardize_tag(tag)
        found = langcodes.find(tag)  # which takes any name that the tag starts with
    except (LookupError, ValueError):
        return tag
    names = (found.display_name(language).lower() for language in (str(found), *_NAMED_IN))
    return str(found) if _ends_a_name(tag) or tag in names else tag


def _ends_a_name(tag: str) -> bool:
    """Whether a tag is some name of a language, or that and one more letter."""
    import langcodes

    try:
        return bool(langcodes.find(tag[:-2]) != langcodes.find(tag))
    except LookupError:
        return True


def is_language(tag: str) -> bool:
    """Whether a tag stands for one language, and not for a mixture, a name or nothing."""
    return not _NO_LANGUAGE.fullmatch(tag)


@cache
def language_among(tag: str, languages: tuple[str, ...]) -> str | None:
    """Which of some languages a tag names, however it spells it; None for an ambiguous word."""
    if tag in languages:
        return tag
    if _joins_two(tag, languages):
        return None
    return next((name for name in languages if language_code(name) == language_code(tag)), None)


def _joins_two(tag: str, others: Iterable[str]) -> bool:
    """Whether a tag such as `fy-nl` names two of a corpus's languages, and not one's region."""
    parts = set(map(language_code, re.split("[-_]", tag)))
    return len(parts) > 1 and parts <= set(map(language_code, others))


@cache
def names_a_language(tag: str) -> bool:
    """Whether a tag is a real language's code or name, and not one such as `lang1` or `other`."""
    import langcodes  # slow to import

    return is_language(tag) and langcodes.tag_is_valid(language_code(tag))


def has_tags(conversation: Conversation) -> bool:
    """Whether any word of a conversation has a language tag."""
    return any(any(utterance.languages) for utterance in conversation.utterances)


def language_counts(conversations: Iterable[Conversation]) -> Counter[str]:
    """Words by language tag, for words that have one."""
    return Counter(tag for c in conversations for u in c.utterances for tag in u.languages if tag)


def languages_used(counts: Counter[str]) -> list[str]:
    """The languages among some tags, from the most used, each in its commonest spelling."""
    spellings: dict[str, str] = {}
    words: Counter[str] = Counter()
    for tag, count in counts.most_common():
        if is_language(tag) and not _joins_two(tag, counts):
            words[spellings.setdefault(language_code(tag), tag)] += count
    used = [language for language, _ in words.most_common()]
    return [tag for tag in used if tag != _NAMES or len(used) <= 2]


def absent_languages(counts: Counter[str], languages: Sequence[str]) -> list[str]:
    """The languages that none of some tags names."""
    present = {language_among(tag, tuple(languages)) for tag in counts}
    return [language for language in languages if language not in present]


def choose_languages(counts: Counter[str], given: Sequence[str] | None, setting: str) -> list[str]:
    """The two given languages, checked, or else the two most used. Fewer if there are fewer."""
    if given is None:
        return languages_used(counts)[:2]
    languages = [language.lower() for language in given]
    if len(languages) != 2 or languages[0] == languages[1]:
        raise SociolectError(f"{setting} needs two different languages, not {list(given)}.")
    if absent := absent_languages(counts, languages):
        raise SociolectError(
            f'{setting}: no word is tagged "{absent[0]}". '
            f"The corpus has: {', '.join(languages_used(counts)[:10]) or 'no language tags'}."
        )
    return languages


def switch_labels(conversation: Conversation, languages: Sequence[str]) -> list[bool | None]:
    """For each word, whether a switch follows it.

    A word is unambiguous if its tag names one of the two languages. A switch follows a word if the
    next is unambiguous and differs in language from the last unambiguous word so far, across
    utterances and speakers. The label is None in an utterance with no tag, and just before one.
    """
    labels: list[bool | None] = []
    current, pair = None, tuple(languages)
    for utterance in conversation.utterances:
        if not any(utterance.languages):
            labels[-1:] = [None] * (bool(labels) + len(utterance.words))
            continue
        for tag in utterance.languages:
            if language := language_among(tag, pair):
                if current not in (None, language) and labels[-1] is not None:
                    labels[-1] = True
                current = language
            labels.append(False)
    return labels


def listed_languages(given: Sequence[str]) -> list[str]:
    """Check the languages that a user lists, with or without commas between them."""
    written = given.split() if isinstance(given, str) else given
    names = [name for text in written for name in map(str.strip, text.split(",")) if name]
    if not 2 <= len(set(map(base_code, names))) == len(names) <= MOST_LANGUAGES:
        raise SociolectError(
            f"languages needs 2 to {MOST_LANGUAGES} different languages, as eng spa, "
            f"not {listed(names) or 'none'}."
        )
    return names


def base_code(language: str) -> str:
    """A language's usual code, without any region or script: `en` for `English` and `en-US`."""
    return language_code(re.split("[-_]", language.lower())[0])
