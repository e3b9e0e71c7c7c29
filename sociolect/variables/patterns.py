"""Read the variants that a user names, and find them among a corpus's words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from time import monotonic
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import regex
from pandas import DataFrame

from sociolect.corpora.word_table import WordTable
from sociolect.errors import SociolectError, closest_match

MOST_VARIANTS, MAX_LENGTH, MAX_REPEATS = 8, 2000, 1000
_SECONDS, _SECONDS_A_WORD = 3, 1e-5  # that a search may take: over 20 times what a sound one does
_NAMED = re.compile(r"([^\\(\[|=/]+)=(.*)", re.DOTALL)
_PLAIN = re.compile(r"[\w\s'’,-]+")
_RECURSION = re.compile(r"\(\?(R|[-+]?\d|&|P[>&])")

Variants = str | Sequence[str] | Mapping[str, str | Sequence[str]]


class Variant(NamedTuple):
    """One way to say something, and the words, phrases or regular expressions that count as it."""

    name: str
    forms: Sequence[str]


def read_variants(given: Variants) -> list[Variant]:
    """Read each `um`, `yes=yes,yep` or `um=u+m+`, or a mapping from names to their forms."""
    pairs: list[tuple[str, str | Sequence[str]]]
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = [given] if isinstance(given, str) else map(str, given)
        pairs = [(m[1], m[2]) if (m := _NAMED.fullmatch(text)) else (text, text) for text in texts]
    variants = [Variant(" ".join(str(name).split()), _forms(own)) for name, own in pairs]
    if not 1 <= len(variants) <= MOST_VARIANTS:
        raise SociolectError(f"variants: give 1 to {MOST_VARIANTS}, not {len(variants)}.")
    names = [variant.name.casefold() for variant in variants]
    for name, forms in variants:
        if not (name and forms) or '"' in name:
            raise SociolectError(
                f"variants: “{name}” needs a form, and a name with no quotation marks, as "
                "yes=yes,yep."
            )
        if names.count(name.casefold()) > 1:
            raise SociolectError(f"variants: two are named “{name}”. Join them, as yes=yes,yep.")
    return variants


def _forms(written: str | Sequence[str]) -> list[str]:
    if isinstance(written, str):
        written = written.split(",") if _PLAIN.fullmatch(written) else [written]
    forms = (normalize("NFC", str(form)).replace("’", "'").strip() for form in written)
    return [form for form in forms if form]


def find_tokens(talk: WordTable, variants: Sequence[Variant]) -> DataFrame:
    """Each token's first word as `place`, the place after its last as `stop`, and its `variant`.

    Where tokens overlap, the first is taken, and of two that start together, the longer.
    """
    patterns = [_compiled(variant) for variant in variants]
    # Each word is a line, so that "." stays inside it. An empty line ends an utterance.
    texts = ["\n\n".join("\n".join(u.words) for u in one.utterances) for one in talk.conversations]
    found = [
        (place, stop, number)
        for number, (variant, pattern) in enumerate(zip(variants, patterns, strict=True))
        for place, stop in _matches(talk, texts, variant, pattern)
    ]
    tokens = DataFrame(found, columns=["place", "stop", "variant"], dtype=np.int64)
    tokens = tokens.sort_values(["place", "stop"], ascending=[True, False], kind="stable")
    if len(both := tokens[tokens.duplicated(["place", "stop"], keep=False)][:2]):
        one, other = (variants[number].name for number in both["variant"])
        said = talk.text(*both[["place", "stop"]].iloc[0]).removesuffix(" /")
        raise SociolectError(f"variants: “{said}” counts as both {one} and {other}. Narrow one.")
    free, kept = 0, []
    for place, stop in tokens[["place", "stop"]].to_numpy().tolist():
        kept.append(place >= free)
        free = stop if kept[-1] else free
    return tokens[np.array(kept, bool)].reset_index(drop=True)


def never_occurs(talk: WordTable, variant: Variant) -> SociolectError:
    """The error for a variant without a token."""
    hint = "A pattern must match whole words, which have no punctuation."
    if _PLAIN.fullmatch(form := variant.forms[0]) and " " not in form:
        common = {word.casefold() for word in talk.words[:: len(talk.words) // 10**5 + 1]}
        hint = f"The closest word is “{closest_match(form.casefold(), common)}”."
    return SociolectError(f"variants: “{variant.name}” never occurs in the corpus. {hint}")


def _compiled(variant: Variant) -> regex.Pattern[str]:
    problem = f"variants: the pattern of “{variant.name}”"
    forms = [form[1:-1] if re.fullmatch("/.+/", form) else form for form in variant.forms]
    forms.sort(key=len, reverse=True)  # so that a phrase comes before its first word
    repeats = (prod(int(n) or 1 for n in re.findall(r"\{(\d{1,9})\d*[,}]", f)) for f in forms)
    if max(map(len, forms)) > MAX_LENGTH or max(repeats) > MAX_REPEATS:
        raise SociolectError(
            f"{problem} may have up to {MAX_LENGTH:,} characters and {MAX_REPEATS:,} repeats."
        )
    if any(map(_RECURSION.search, forms)):
        raise SociolectError(f"{problem} calls itself, which could go on for ever.")
    flags = regex.IGNORECASE | regex.MULTILINE
    try:
        lines = [regex.compile(re.sub(" +", r"\\n", form), flags).pattern for form in forms]
        return regex.compile(f"^(?:{'|'.join(lines)})$", flags)
    except (regex.error, RecursionError, ValueError) as error:
        cause = getattr(error, "msg", "it has too many brackets")
        raise SociolectError(
            f"{problem} is broken: {cause}. Put \\ before a sign that stands for itself."
        ) from error


def _matches(
    talk: WordTable, texts: Sequence[str], variant: Variant, pattern: regex.Pattern[str]
) -> Iterator[tuple[int, int]]:
    """The places at which each match starts and stops, among all the words."""
    deadline, first = monotonic() + _SECONDS + _SECONDS_A_WORD * len(talk.words), 0
    for conversation, text in zip(talk.conversations, texts, strict=True):
        place, read = first, 0
        try:
            if (left := deadline - monotonic()) <= 0:
                raise TimeoutError
            matches = list(pattern.finditer(text, timeout=left))
        except (TimeoutError, MemoryError) as error:
            raise SociolectError(
                f"variants: the pattern of “{variant.name}” takes too long. A repeat inside a "
                "repeat, as in (a+)+, is the usual cause."
            ) from error
        for match in matches:
            if all(words := match[0].split("\n")):
                place += text.count("\n", read, match.start()) - text.count(
                    "\n\n", read, match.start()
                )
                read = match.start()
                yield place, place + len(words)
        first += sum(len(said.words) for said in conversation.utterances)
