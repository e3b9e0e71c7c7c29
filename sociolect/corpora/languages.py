"""Interpret language tags: which name the same language, which are used, and where they switch."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from unicodedata import normalize

from sociolect.corpora.conversation import Conversation
from sociolect.errors import SociolectError, format_list

MAX_LANGUAGES = 8  # to tag or describe
_NO_LANGUAGE = re.compile(
    r".*[&+/].*|[\W\d]*|o|other|both|mix(ed)?|amb(ig(uous)?)?|unk(nown)?|none|na|punct|nolg|univ|fw"
    r"|und|zxx|mul|mis|q[a-t][a-z]|[bi]-[a-z]+"  # ISO's codes for no one language; names' BIO tags
)
_NAMED_ENTITY_TAG = "ne"  # in the shared tasks on code-switching; it is also Nepali's code
_REGIONAL_TAG = re.compile(r"([a-z]{2,3})[-_](?:[a-z]{2}|[a-z]{4}|\d{3})")
_MAX_CODE_LENGTH = 3  # a longer tag is a language's name
# The languages in which a tag may name a language, as "inglés" does in Spanish.
_NAME_LOCALES = ("en", "es", "fr", "de", "it", "pt", "nl", "cy", "tr", "ru", "zh", "ja", "ar", "hi")


@lru_cache(2**10)
def language_tag(text: str) -> str:
    """Normalise a language tag from a table or a tier to lower case. `_` becomes the empty tag."""
    tag = normalize("NFKC", text).strip().lower().rstrip(".")
    return "" if tag == "_" else tag


@cache
def language_code(tag: str) -> str:
    """Return the standard code of a tag's language, as `en` for `eng`, `en-us` and `english`.

    A tag that names no known language is returned as it is.
    """
    regional = _REGIONAL_TAG.fullmatch(tag)
    if regional:
        return language_code(regional[1])
    if not (is_language(tag) and tag.isalpha()):
        return tag
    import langcodes  # slow to import

    try:
        if len(tag) <= _MAX_CODE_LENGTH:
            return langcodes.standardize_tag(tag)
        language = langcodes.find(tag)  # which accepts any name that the tag starts with
    except (LookupError, ValueError):
        return tag
    code = str(language)
    names = (language.display_name(locale).lower() for locale in (code, *_NAME_LOCALES))
    return code if _is_whole_language_name(tag) or tag in names else tag


def _is_whole_language_name(tag: str) -> bool:
    """Return whether a tag is a language's name, give or take a letter, and not a longer word."""
    import langcodes

    try:
        return bool(langcodes.find(tag[:-2]) != langcodes.find(tag))
    except LookupError:
        return True


def is_language(tag: str) -> bool:
    """Return whether a word's tag names one language, unlike mixed, named-entity or empty tags."""
    return not _NO_LANGUAGE.fullmatch(tag)


@cache
def match_language(tag: str, languages: tuple[str, ...]) -> str | None:
    """Return which of the languages a tag names, in any spelling; None if it names none, or two."""
    if tag in languages:
        return tag
    if _is_language_pair(tag, languages):
        return None
    for language in languages:
        if language_code(language) == language_code(tag):
            return language
    return None


def _is_language_pair(tag: str, languages: Iterable[str]) -> bool:
    """Return whether a tag such as `fy-nl` joins two of `languages`, unlike a regional `en-us`."""
    codes = set(map(language_code, re.split("[-_]", tag)))
    return len(codes) > 1 and codes <= set(map(language_code, languages))


@cache
def is_real_language(tag: str) -> bool:
    """Return whether a tag is a real language's code or name, unlike `lang1` or `other`."""
    import langcodes  # slow to import

    return is_language(tag) and langcodes.tag_is_valid(language_code(tag))


def has_tags(conversation: Conversation) -> bool:
    """Return whether any word of a conversation has a language tag."""
    return any(any(utterance.languages) for utterance in conversation.utterances)


def language_counts(conversations: Iterable[Conversation]) -> Counter[str]:
    """Count the words with each language tag. Words without a tag aren't counted."""
    return Counter(
        tag
        for conversation in conversations
        for utterance in conversation.utterances
        for tag in utterance.languages
        if tag
    )


def languages_used(tag_counts: Counter[str]) -> list[str]:
    """List the languages that the tags name, most used first, each in its commonest spelling."""
    commonest_spellings: dict[str, str] = {}
    word_counts: Counter[str] = Counter()
    for tag, count in tag_counts.most_common():
        if is_language(tag) and not _is_language_pair(tag, tag_counts):
            spelling = commonest_spellings.setdefault(language_code(tag), tag)
            word_counts[spelling] += count
    languages = [language for language, _ in word_counts.most_common()]
    if len(languages) > 2 and _NAMED_ENTITY_TAG in languages:  # beside two others, it isn't Nepali
        languages.remove(_NAMED_ENTITY_TAG)
    return languages


def absent_languages(tag_counts: Counter[str], languages: Sequence[str]) -> list[str]:
    """List the languages that none of the counted tags names."""
    present = {match_language(tag, tuple(languages)) for tag in tag_counts}
    return [language for language in languages if language not in present]


def choose_languages(
    tag_counts: Counter[str], requested: Sequence[str] | None, setting: str
) -> list[str]:
    """Return the language pair to study: the requested one, or else up to two of the most used.

    Args:
        tag_counts: How many words have each tag.
        requested: The user's pair, if any. Both languages must be in the corpus.
        setting: The option in which she gave it, for errors.
    """
    if requested is None:
        return languages_used(tag_counts)[:2]
    languages = [language.lower() for language in requested]
    if len(languages) != 2 or languages[0] == languages[1]:
        raise SociolectError(f"{setting} needs two different languages, not {list(requested)}.")
    absent = absent_languages(tag_counts, languages)
    if absent:
        present = ", ".join(languages_used(tag_counts)[:10]) or "no language tags"
        raise SociolectError(
            f'{setting}: no word is tagged "{absent[0]}". The corpus has: {present}.'
        )
    return languages


def switch_labels(conversation: Conversation, languages: Sequence[str]) -> list[bool | None]:
    """Return, for each word of a conversation, whether a code-switch follows it.

    A word is unambiguous if its tag names one of the two languages. A switch follows a word if the
    next is unambiguous and differs in language from the last unambiguous word so far, across
    utterances and speakers. The label is None in an utterance with no tag, and just before one.
    """
    labels: list[bool | None] = []
    language_pair = tuple(languages)
    last_language = None
    for utterance in conversation.utterances:
        if not any(utterance.languages):
            if labels:
                labels[-1] = None
            labels += [None] * len(utterance.words)
            continue
        for tag in utterance.languages:
            language = match_language(tag, language_pair)
            if language:
                if last_language not in (None, language) and labels[-1] is not None:
                    labels[-1] = True
                last_language = language
            labels.append(False)
    return labels


def parse_language_list(requested: Sequence[str]) -> list[str]:
    """Parse the languages that a user lists, with or without commas, and check their number."""
    items = requested.split() if isinstance(requested, str) else requested
    names = [name.strip() for name in ",".join(items).split(",") if name.strip()]
    are_distinct = len(set(map(base_code, names))) == len(names)
    if not (are_distinct and 2 <= len(names) <= MAX_LANGUAGES):
        raise SociolectError(
            f"languages needs 2 to {MAX_LANGUAGES} different languages, as eng spa, "
            f"not {format_list(names) or 'none'}."
        )
    return names


def base_code(language: str) -> str:
    """Return a language's code without any region or script: `en` for `English` and `en-US`."""
    return language_code(re.split("[-_]", language.lower())[0])
