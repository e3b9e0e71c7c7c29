"""Parse the variants that a user names, and search a corpus's words for their tokens."""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from time import monotonic
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import regex
from pandas import DataFrame

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.word_table import WordTable
from sociolect.errors import SociolectError, closest_match

MAX_VARIANTS = 8
_MAX_PATTERN_LENGTH = 2000
_MAX_REPEATS = 1000
_MAX_WORDS_FOR_HINT = 100_000  # that are searched for the one closest to a misspelt variant

# A search's time limit, which is over 20 times what a reasonable pattern needs.
_TIMEOUT_SECONDS = 3
_TIMEOUT_SECONDS_PER_WORD = 1e-5

_NAMED_VARIANT = re.compile(r"(?P<name>[^\\(\[|=/]+)=(?P<forms>.*)", re.DOTALL)
_PLAIN_WORDS = re.compile(r"[\w\s'’,-]+")
_RECURSION = re.compile(r"\(\?(R|[-+]?\d|&|P[>&])")
_REPEAT_COUNT = re.compile(r"\{(\d{1,9})\d*[,}]")

Variants = str | Sequence[str] | Mapping[str, str | Sequence[str]]


class Variant(NamedTuple):
    """A variant of a linguistic variable: its name, and the words, phrases or regexes for it."""

    name: str
    forms: Sequence[str]


def parse_variants(specification: Variants) -> list[Variant]:
    """Parse a user's list of a linguistic variable's variants into each one's name and forms.

    A form is a word, a phrase or a regex. A variant is written as `um`, `yes=yes,yep` or `um=u+m+`,
    or `specification` maps names to forms.
    """
    variants = [parse_variant(*entry) for entry in names_and_forms(specification)]
    if not 1 <= len(variants) <= MAX_VARIANTS:
        raise SociolectError(f"variants: give 1 to {MAX_VARIANTS}, not {len(variants)}.")
    names = [variant.name.casefold() for variant in variants]
    for variant in variants:
        if names.count(variant.name.casefold()) > 1:
            raise SociolectError(
                f"variants: two are named “{variant.name}”. Join them, as yes=yes,yep."
            )
    return variants


def names_and_forms(specification: Variants) -> Iterator[tuple[str, str | Sequence[str]]]:
    """Yield each variant's name and its unparsed forms, from `NAME=FORMS` texts or a mapping.

    A text without `NAME=`, such as `um`, serves as both the name and the form.
    """
    if isinstance(specification, Mapping):
        yield from specification.items()
        return
    texts = [specification] if isinstance(specification, str) else map(str, specification)
    for text in texts:
        match = _NAMED_VARIANT.fullmatch(text)
        if match:
            yield match["name"], match["forms"]
        else:
            yield text, text


def parse_variant(name: str, forms: str | Sequence[str]) -> Variant:
    """Return a `Variant` with its name and its forms (words, phrases or regexes) normalised.

    A string of forms is split at commas, unless it is a regex.
    """
    name = " ".join(str(name).split())
    if isinstance(forms, str):
        forms = forms.split(",") if _PLAIN_WORDS.fullmatch(forms) else [forms]
    forms = [normalize("NFC", str(form)).replace("’", "'").strip() for form in forms]
    forms = [form for form in forms if form]
    if not name or not forms or '"' in name:
        raise SociolectError(
            f"variants: “{name}” needs a form, and a name with no quotation marks, as yes=yes,yep."
        )
    return Variant(name, forms)


def find_tokens(word_table: WordTable, variants: Sequence[Variant]) -> DataFrame:
    """Search the corpus for the variants, and return a row for each token.

    `place` is the index of a token's first word, `stop` the index after its last word, and
    `variant` its variant's index. Where tokens overlap, the first is taken, and of two that start
    together, the longer.
    """
    patterns = [_compile_variant(variant) for variant in variants]
    texts = [_searchable_text(conversation) for conversation in word_table.conversations]
    matches = []
    for index, variant in enumerate(variants):
        for start, stop in _matching_spans(word_table, texts, variant.name, patterns[index]):
            matches.append((start, stop, index))
    tokens = DataFrame(matches, columns=["place", "stop", "variant"], dtype=np.int64)
    tokens = tokens.sort_values(["place", "stop"], ascending=[True, False], kind="stable")

    ambiguous = tokens[tokens.duplicated(["place", "stop"], keep=False)]
    if len(ambiguous):
        first_name, second_name = (variants[index].name for index in ambiguous["variant"].head(2))
        start, stop = ambiguous[["place", "stop"]].iloc[0]
        text = word_table.text(start, stop).removesuffix(" /")
        raise SociolectError(
            f"variants: “{text}” counts as both “{first_name}” and “{second_name}”. Change one "
            "of them so that they don't overlap."
        )
    return _drop_overlapping_tokens(tokens)


def missing_variant_error(word_table: WordTable, variant: Variant) -> SociolectError:
    """Return the error for a variant that has no token, with the closest word as a hint."""
    form = variant.forms[0]
    if _PLAIN_WORDS.fullmatch(form) and " " not in form:
        step = len(word_table.words) // _MAX_WORDS_FOR_HINT + 1
        vocabulary = {word.casefold() for word in word_table.words[::step]}
        hint = f"The closest word is “{closest_match(form.casefold(), vocabulary)}”."
    else:
        hint = "A pattern must match whole words, which have no punctuation."
    return SociolectError(f"variants: “{variant.name}” never occurs in the corpus. {hint}")


def _searchable_text(conversation: Conversation) -> str:
    """Return a conversation's text with a word on each line, and a blank line between utterances.

    In a regex search of that text, "." stays inside a word, and a phrase inside an utterance.
    """
    return "\n\n".join("\n".join(utterance.words) for utterance in conversation.utterances)


def _drop_overlapping_tokens(tokens: DataFrame) -> DataFrame:
    """Go through sorted tokens, and drop each that starts before the last kept one has ended."""
    keep = np.zeros(len(tokens), bool)
    previous_stop = 0
    for row, (start, stop) in enumerate(tokens[["place", "stop"]].to_numpy().tolist()):
        if start >= previous_stop:
            keep[row] = True
            previous_stop = stop
    return tokens[keep].reset_index(drop=True)


def _compile_variant(variant: Variant) -> regex.Pattern[str]:
    """Compile a variant's forms into one regex that matches whole words, given one word a line."""
    error_prefix = f"variants: the pattern of “{variant.name}”"
    forms = [form[1:-1] if re.fullmatch("/.+/", form) else form for form in variant.forms]
    forms.sort(key=len, reverse=True)  # so that a phrase comes before its first word
    if (
        max(map(len, forms)) > _MAX_PATTERN_LENGTH
        or max(map(_repeat_count_product, forms)) > _MAX_REPEATS
    ):
        raise SociolectError(
            f"{error_prefix} may have up to {_MAX_PATTERN_LENGTH:,} characters and "
            f"{_MAX_REPEATS:,} repeats."
        )
    if any(_RECURSION.search(form) for form in forms):
        raise SociolectError(f"{error_prefix} calls itself, which could go on for ever.")

    flags = regex.IGNORECASE | regex.MULTILINE
    alternatives = [re.sub(" +", r"\\n", form) for form in forms]
    try:
        for alternative in alternatives:  # two broken forms could make one valid pattern
            regex.compile(alternative, flags)
        return regex.compile(f"^(?:{'|'.join(alternatives)})$", flags)
    except (regex.error, RecursionError, ValueError) as error:
        cause = getattr(error, "msg", "it has too many brackets")
        raise SociolectError(
            f"{error_prefix} is not a valid regular expression: {cause}. To match a special "
            "character itself, put \\ before it."
        ) from error


def _repeat_count_product(pattern: str) -> int:
    """Return the product of a regex's `{n}` counts, which bounds its expansion when compiled."""
    return prod(max(int(count), 1) for count in _REPEAT_COUNT.findall(pattern))


def _matching_spans(
    word_table: WordTable, texts: Sequence[str], variant_name: str, pattern: regex.Pattern[str]
) -> Iterator[tuple[int, int]]:
    """Yield the start and the exclusive end of each regex match, as word indices in the corpus.

    `texts` has each conversation's text, with a word on each line. If the search takes too long, an
    error that names `variant_name` is raised.
    """
    deadline = monotonic() + _TIMEOUT_SECONDS + _TIMEOUT_SECONDS_PER_WORD * len(word_table.words)
    conversation_start = 0
    for conversation, text in zip(word_table.conversations, texts, strict=True):
        try:
            seconds_left = deadline - monotonic()
            if seconds_left <= 0:
                raise TimeoutError
            matches = list(pattern.finditer(text, timeout=seconds_left))
        except (TimeoutError, MemoryError) as error:
            raise SociolectError(
                f"variants: the pattern of “{variant_name}” takes too long. A repeat inside a "
                "repeat, as in (a+)+, is the usual cause."
            ) from error

        word_index = conversation_start
        offset = 0  # of that word, in the text
        for match in matches:
            words = match[0].split("\n")
            if "" in words:  # the match is empty, or crosses into the next utterance
                continue
            n_lines = text.count("\n", offset, match.start())
            n_empty_lines = text.count("\n\n", offset, match.start())
            word_index += n_lines - n_empty_lines
            offset = match.start()
            yield word_index, word_index + len(words)
        conversation_start += sum(len(utterance.words) for utterance in conversation.utterances)
