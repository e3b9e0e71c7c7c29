"""The scripts of words and of languages, and text that has to be cut into words."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from itertools import groupby

import regex

from sociolect.corpora import Conversation, Utterance
from sociolect.corpora.languages import base_code, names_a_language
from sociolect.errors import SociolectError

# By their codes in ISO 15924.
_SCRIPTS = regex.compile(
    "|".join(
        rf"(?P<{code}>\p{{Script={code}}})"
        for code in regex.findall(
            r"\w+",
            "Latn Cyrl Grek Arab Hebr Hani Hira Kana Hang Thai Laoo Khmr Mymr Deva Beng Taml Telu "
            "Knda Mlym Gujr Guru Orya Sinh Tibt Ethi Armn Geor Cans Cher Tfng Syrc Thaa Mong Nkoo",
        )
    )
)
_TOGETHER = {"Hira": "Kana"}
_WRITTEN_IN = {"Hans": {"Hani"}, "Hant": {"Hani"}, "Jpan": {"Hani", "Kana"}, "Kore": {"Hang"}}
_JAPANESE = r"\p{Han}\p{Hiragana}\p{Katakana}ー々"
_UNSPACED = regex.compile(rf"([{_JAPANESE}]+|\p{{Thai}}+|[\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]+)")
_LONGEST = 25  # letters; a longer run of Lao, Khmer or Burmese is no single word
_USED = 0.05  # of a language's words must be in a script, for that to be one of its own


@lru_cache(2**12)
def _script(letter: str) -> str:
    found = _SCRIPTS.match(letter) if letter.isalpha() else None
    name = (found and found.lastgroup) or ""
    return _TOGETHER.get(name, name)


def scripts_of(word: str) -> list[str]:
    """A word's scripts in their order, as `Latn`. Digits and marks have none."""
    if word.isascii():
        return ["Latn"] if word.lower() != word.upper() else []
    return [script for script, _ in groupby(filter(None, map(_script, word)))]


@lru_cache(2**17)
def first_script(word: str) -> str:
    """The script that a word starts in, if any."""
    return "".join(scripts_of(word)[:1])


def scripts_in(words: Mapping[str, float]) -> set[str]:
    """The scripts that a fair share of some counted words start in."""
    counts: Counter[str] = Counter()
    for word, count in words.items():
        counts.update(dict.fromkeys(scripts_of(word)[:1], count))
    return {script for script, count in counts.items() if count >= _USED * counts.total()}


@cache
def usual_scripts(language: str) -> frozenset[str]:
    """The scripts that a language is mostly written in; none if its tag names no language."""
    import langcodes  # slow to import

    if language == "sh":  # wordfreq's one list for Serbian, Croatian and Bosnian
        return frozenset({"Latn", "Cyrl"})
    if not names_a_language(code := base_code(language)):
        return frozenset()
    script = langcodes.Language.get(code).maximize().script or ""
    return frozenset(_WRITTEN_IN.get(script, {script}))


def script_names(scripts: Iterable[str]) -> str:
    """Some scripts in words, as `Devanagari`."""
    import langcodes

    return " or ".join(sorted(langcodes.Language.make(script=own).script_name() for own in scripts))


def cut_into_words(talk: Conversation) -> Conversation:
    """Cut untagged Japanese and Thai into words, and apart from any other script.

    Chinese has been cut in reading. A word of a spaced script, such as Korean, stays whole.
    """
    untagged = (said.words for said in talk.utterances if not any(said.languages))
    text = " ".join(own for words in untagged if not (own := " ".join(words)).isascii())
    if not (scripts := {_script(letter) for letter in set(text)} & {*_CUTTERS}):
        return talk
    cutters = {script: _CUTTERS[script]() for script in scripts}
    cutters |= {"Hani": cutters["Kana"]} if "Kana" in cutters else {}
    said = (one if any(one.languages) else _cut(one, cutters) for one in talk.utterances)
    return replace(talk, utterances=tuple(said))


def _cut(said: Utterance, cutters: Mapping[str, Callable[[str], list[str]]]) -> Utterance:
    found = [
        (word, place)
        for place, token in enumerate(said.words)
        for piece in _UNSPACED.split(token)
        for word in cutters.get(first_script(piece), str.split)(piece)
        if any(map(str.isalnum, word))
    ]
    notes = {n: tuple(own[place] for _, place in found) for n, own in said.word_annotations.items()}
    words = tuple(word for word, _ in found)
    return replace(said, words=words, languages=("",) * len(words), word_annotations=notes)


@cache
def _japanese() -> Callable[[str], list[str]]:
    try:
        import ipadic
        import MeCab
    except ImportError as error:
        raise _needs("Japanese") from error
    tagger = MeCab.Tagger(f"{ipadic.MECAB_ARGS} -Owakati")  # the dictionary of wordfreq's list
    return lambda text: list(tagger.parse(text).split())


@cache
def _thai() -> Callable[[str], list[str]]:
    try:
        from pythainlp.tokenize import word_tokenize
    except ImportError as error:
        raise _needs("Thai") from error
    return lambda text: list(word_tokenize(text))


def _needs(language: str) -> SociolectError:
    extra = f"sociolect[{language.lower()}]"
    return SociolectError(f'{language} has to be cut into words. First run: pip install "{extra}"')


def _already_cut(text: str) -> list[str]:
    if len(text) > _LONGEST:
        raise SociolectError(
            f'"{text[:_LONGEST]}…" is not cut into words. Put spaces between them.'
        )
    return [text]


_CUTTERS: dict[str, Callable[[], Callable[[str], list[str]]]] = {
    "Kana": _japanese,
    "Thai": _thai,
    **dict.fromkeys(["Laoo", "Khmr", "Mymr"], lambda: _already_cut),
}
