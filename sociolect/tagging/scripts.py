"""Identify writing systems (scripts), and segment text that has no spaces into words.

Scripts are named by their ISO 15924 codes, such as `Latn`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from itertools import groupby

import regex

from sociolect.corpora import Conversation, Utterance
from sociolect.corpora.languages import base_code, is_real_language
from sociolect.errors import SociolectError

Segmenter = Callable[[str], list[str]]

LATIN = "Latn"
_SCRIPT_CODES = (
    "Latn Cyrl Grek Arab Hebr Hani Hira Kana Hang Thai Laoo Khmr Mymr Deva Beng Taml Telu "
    "Knda Mlym Gujr Guru Orya Sinh Tibt Ethi Armn Geor Cans Cher Tfng Syrc Thaa Mong Nkoo"
)
# It matches a letter, in a group that is named after the letter's script.
_LETTER = regex.compile(
    "|".join(rf"(?P<{code}>\p{{Script={code}}})" for code in _SCRIPT_CODES.split())
)
# The scripts of letters, for the codes that name a variant or a mixture.
_COMPONENT_SCRIPTS = {
    "Hans": {"Hani"},
    "Hant": {"Hani"},
    "Jpan": {"Hani", "Kana"},
    "Kore": {"Hang"},
}
_JAPANESE = r"\p{Han}\p{Hiragana}\p{Katakana}ー々"
_UNSPACED_RUN = regex.compile(rf"([{_JAPANESE}]+|\p{{Thai}}+|[\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]+)")
_SCRIPTS_WITHOUT_SEGMENTER = {"Laoo", "Khmr", "Mymr"}
_MAX_WORD_LENGTH = 25  # a longer run of letters in those scripts is more than one word
_MIN_SCRIPT_SHARE = 0.05  # of a language's words, for a script to count as one of its own


@lru_cache(2**12)
def _letter_script(character: str) -> str:
    """Return a letter's script, or "" for any other character. Hiragana counts as `Kana`."""
    match = _LETTER.match(character) if character.isalpha() else None
    if not match or not match.lastgroup:
        return ""
    return "Kana" if match.lastgroup == "Hira" else match.lastgroup


def word_scripts(word: str) -> list[str]:
    """List the scripts of a word's parts, in order. Digits and punctuation have no script."""
    if word.isascii():
        has_letters = word.lower() != word.upper()
        return [LATIN] if has_letters else []
    letter_scripts = [script for script in map(_letter_script, word) if script]
    return [script for script, _ in groupby(letter_scripts)]


@lru_cache(2**17)
def first_script(word: str) -> str:
    """Return the script of a word's first letter, or "" if it has no letters."""
    scripts = word_scripts(word)
    return scripts[0] if scripts else ""


def main_scripts(word_weights: Mapping[str, float]) -> set[str]:
    """Return the scripts in which at least 5% of some words start, by their counts or shares."""
    script_weights: dict[str, float] = {}
    for word, weight in word_weights.items():
        script = first_script(word)
        if script:
            script_weights[script] = script_weights.get(script, 0) + weight
    threshold = _MIN_SCRIPT_SHARE * sum(script_weights.values())
    return {script for script, weight in script_weights.items() if weight >= threshold}


@cache
def standard_scripts(language: str) -> frozenset[str]:
    """Return the scripts that a language is usually written in, or none for an unknown tag."""
    import langcodes  # slow to import

    if language == "sh":  # wordfreq's one list for Serbian, Croatian and Bosnian
        return frozenset({LATIN, "Cyrl"})
    code = base_code(language)
    if not is_real_language(code):
        return frozenset()
    script = langcodes.Language.get(code).maximize().script or ""
    return frozenset(_COMPONENT_SCRIPTS.get(script, {script}))


def script_names(scripts: Iterable[str]) -> str:
    """Name some scripts in English for a message, as "Cyrillic or Latin"."""
    import langcodes

    names = [langcodes.Language.make(script=script).script_name() for script in scripts]
    return " or ".join(sorted(names))


def segment_conversation(conversation: Conversation) -> Conversation:
    """Segment untagged Japanese and Thai into words, and split them from any other script.

    Chinese was segmented when it was read. A word of a spaced script, such as Korean, stays whole.
    """
    characters: set[str] = set()
    for utterance in conversation.utterances:
        if not any(utterance.languages):
            text = "".join(utterance.words)
            if not text.isascii():
                characters.update(text)
    segmenters = _load_segmenters({_letter_script(character) for character in characters})
    if not segmenters:
        return conversation
    utterances = tuple(
        utterance if any(utterance.languages) else _segment_utterance(utterance, segmenters)
        for utterance in conversation.utterances
    )
    return replace(conversation, utterances=utterances)


def _segment_utterance(utterance: Utterance, segmenters: Mapping[str, Segmenter]) -> Utterance:
    """Segment an untagged utterance. Each word gets the annotations of the token that held it."""
    words = []
    token_indices = []
    for token_index, token in enumerate(utterance.words):
        for run in _UNSPACED_RUN.split(token):
            segment = segmenters.get(first_script(run), str.split)
            for word in segment(run):
                if any(character.isalnum() for character in word):
                    words.append(word)
                    token_indices.append(token_index)
    annotations = {
        name: tuple(values[index] for index in token_indices)
        for name, values in utterance.word_annotations.items()
    }
    return replace(
        utterance, words=tuple(words), languages=("",) * len(words), word_annotations=annotations
    )


def _load_segmenters(scripts: set[str]) -> dict[str, Segmenter]:
    """Return a word segmenter for each of these scripts that is written without spaces."""
    segmenters: dict[str, Segmenter] = {}
    if "Kana" in scripts:
        segmenters["Kana"] = _japanese_segmenter()
        segmenters["Hani"] = _japanese_segmenter()  # beside kana, these are kanji and not Chinese
    if "Thai" in scripts:
        segmenters["Thai"] = _thai_segmenter()
    for script in scripts & _SCRIPTS_WITHOUT_SEGMENTER:
        segmenters[script] = _require_single_word
    return segmenters


@cache
def _japanese_segmenter() -> Segmenter:
    """Load MeCab with IPADIC, the dictionary that `wordfreq`'s Japanese list was made with."""
    try:
        import ipadic
        import MeCab
    except ImportError as error:
        raise _missing_extra_error("Japanese") from error
    mecab = MeCab.Tagger(f"{ipadic.MECAB_ARGS} -Owakati")
    return lambda text: list(mecab.parse(text).split())


@cache
def _thai_segmenter() -> Segmenter:
    """Load PyThaiNLP's word tokenizer."""
    try:
        from pythainlp.tokenize import word_tokenize
    except ImportError as error:
        raise _missing_extra_error("Thai") from error
    return lambda text: list(word_tokenize(text))


def _missing_extra_error(language: str) -> SociolectError:
    extra = f"sociolect[{language.lower()}]"
    return SociolectError(
        f'{language} has to be segmented into words. First run: pip install "{extra}"'
    )


def _require_single_word(text: str) -> list[str]:
    """Return unsegmented text as a list of one word, or raise if it is too long to be a word."""
    if len(text) > _MAX_WORD_LENGTH:
        raise SociolectError(
            f'"{text[:_MAX_WORD_LENGTH]}…" is not segmented into words. Put spaces between them.'
        )
    return [text]
