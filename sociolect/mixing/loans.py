"""Leave borrowed words out of every measure: all lone items, or the words of a list."""

import numpy as np

from sociolect.corpora import Reading
from sociolect.corpora.files import UTF8, read_lines, suffix
from sociolect.corpora.languages import language_tag, match_language
from sociolect.corpora.reading import resolve_source_path
from sociolect.corpora.snapshots import Source, source_name
from sociolect.corpora.tables import read_table, unescape_formula
from sociolect.corpora.word_table import NO_INDEX
from sociolect.corpora.words import split_words, strip_token
from sociolect.errors import SociolectError, format_count, format_list
from sociolect.mixing.talk import TaggedTalk

LONE = "lone"
Loans = Source | list[str] | tuple[str, ...] | set[str]


def leave_out_loans(talk: TaggedTalk, loans: Loans, reading: Reading) -> str:
    """Have every measure pass over single inserted words, or some listed ones. Return a note."""
    if isinstance(loans, str) and loans.lower() == LONE:
        lone_items = talk.lone_items()
        mixed_words = talk.mixed_words()
        talk.pass_over(np.append(lone_items, mixed_words))
        loan_counts = format_count(len(lone_items), "lone item")
        if len(mixed_words):
            loan_counts += f" and {format_count(len(mixed_words), 'word')} mixed inside"
        return f"As loans, {loan_counts} are left out of all that is counted."

    listed_words = _loans(loans, talk.languages, reading)
    candidates = np.append(talk.clear["place"].to_numpy(), talk.mixed_words())
    numbers, words = talk.word_types(candidates)
    is_loan = np.zeros((len(words), len(talk.languages) + 1), bool)  # the last is for no language
    known = {word: number for number, word in enumerate(words)}
    for word, language in listed_words:
        if word in known:
            is_loan[known[word], slice(None) if language == NO_INDEX else language] = True
    places = candidates[is_loan[numbers, talk.language[candidates]]]
    if not len(places):
        some = format_list(word for word, _ in listed_words)
        raise SociolectError(
            f"loans: the corpus has none of these words: {some or 'none is given'}."
        )
    talk.pass_over(places)
    absent = [word for word, _ in listed_words if word not in known]
    return (
        f"As loans, {format_count(len(places), 'use')} of "
        f"{format_count(is_loan.any(axis=1).sum(), 'word')} are left out of all that is counted."
    ) + f" The corpus has no {format_list(absent)}." * bool(absent)


def _loans(loans: Loans, languages: tuple[str, ...], reading: Reading) -> list[tuple[str, int]]:
    """Each listed word, and its language if the list gives one."""
    found = []
    for word, tag in _listed(loans, Reading(encoding=reading.speakers_encoding or UTF8)):
        language = match_language(language_tag(tag), languages) if tag else ""
        if (own := strip_token(word.strip()).casefold()) and language is not None:
            found.append((own, languages.index(language) if language else NO_INDEX))
    return found


def _listed(loans: Loans, reading: Reading) -> list[tuple[str, str]]:
    """The words of a list, of a text file, or of a table such as insertions.csv, with any tags."""
    if isinstance(loans, list | tuple | set):
        return [(str(word), "") for word in loans]
    path = resolve_source_path(source_name(loans, "loans"))
    if suffix(path) == ".txt":
        return [(w, "") for line in read_lines(path, reading.encoding) for w in split_words(line)]
    rows = read_table(path, ["word"], reading)
    return [(unescape_formula(row["word"]), row.get("language", "")) for _, row in rows]
