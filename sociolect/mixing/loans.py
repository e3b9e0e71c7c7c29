"""Leave borrowed words out of every measure: all lone items, or the words of a list."""

from typing import NamedTuple

import numpy as np

from sociolect.corpora import Reading
from sociolect.corpora.files import UTF8, read_lines, suffix
from sociolect.corpora.languages import language_tag, match_language
from sociolect.corpora.reading import resolve_source_path
from sociolect.corpora.snapshots import Source, path_or_snapshot
from sociolect.corpora.tables import read_table, unescape_formula
from sociolect.corpora.words import split_words, strip_token
from sociolect.errors import SociolectError, format_count, format_list
from sociolect.mixing.tagged_words import TaggedWordTable

ALL_LONE_ITEMS = "lone"
Loans = Source | list[str] | tuple[str, ...] | set[str]


class _Loan(NamedTuple):
    """A word of a user's list of loans. With no language, it is a loan in every language."""

    word: str
    language: str = ""


def leave_out_loans(word_table: TaggedWordTable, loans: Loans, reading: Reading) -> str:
    """Exclude loanwords from every code-switching measure, and return a note that counts them.

    Args:
        word_table: The corpus, which is changed in place.
        loans: Some words, or a file of them; or `"lone"` for every single word inserted from
            another language, and every word with parts in two languages.
        reading: The options for reading, which give a file's encoding.
    """
    if isinstance(loans, str) and loans.lower() == ALL_LONE_ITEMS:
        return _leave_out_single_words(word_table)
    entries = _read_loans(loans, encoding=reading.speakers_encoding or UTF8)
    return _leave_out_listed_words(word_table, _normalize_loans(entries, word_table.languages))


def _leave_out_single_words(word_table: TaggedWordTable) -> str:
    """Exclude all one-word switches from the measures, and return a note that counts them.

    They are the single words inserted from another language, and words with parts in two languages.
    """
    lone_items = word_table.lone_item_indices()
    mixed_words = word_table.mixed_word_indices()
    word_table.ignore_words(np.append(lone_items, mixed_words))
    counts = format_count(len(lone_items), "lone item")
    if len(mixed_words):
        counts += f" and {format_count(len(mixed_words), 'word')} mixed inside"
    return f"Every measure and model leaves out {counts}, as loans."


def _leave_out_listed_words(word_table: TaggedWordTable, loans: list[_Loan]) -> str:
    """Exclude the listed loanwords from all measures and models, and return a note saying so.

    Raise if the corpus has none of them.
    """
    unambiguous_words = word_table.unambiguous["word_index"].to_numpy()
    candidates = np.append(unambiguous_words, word_table.mixed_word_indices())
    type_ids, types = word_table.word_types(candidates)
    id_of_type = {word: type_id for type_id, word in enumerate(types)}

    # The last column is for the words mixed inside, whose language index is -1.
    is_loan = np.zeros((len(types), len(word_table.languages) + 1), bool)
    absent = []
    for loan in loans:
        if loan.word not in id_of_type:
            absent.append(f"“{loan.word}”")
        elif loan.language:
            is_loan[id_of_type[loan.word], word_table.languages.index(loan.language)] = True
        else:
            is_loan[id_of_type[loan.word], :] = True

    word_indices = candidates[is_loan[type_ids, word_table.word_language[candidates]]]
    if len(word_indices) == 0:
        words = format_list(loan.word for loan in loans) or "none is given"
        raise SociolectError(f"loans: the corpus has none of these words: {words}.")
    word_table.ignore_words(word_indices)
    note = (
        f"Every measure and model leaves out {format_count(len(word_indices), 'use')} of "
        f"{format_count(is_loan.any(axis=1).sum(), 'word')}, as loans."
    )
    if absent:
        note += f" The corpus has no {format_list(absent)}."
    return note


def _normalize_loans(entries: list[_Loan], languages: tuple[str, ...]) -> list[_Loan]:
    """Case-fold and trim a user's loanwords, and drop any whose language isn't in `languages`."""
    loans = []
    for entry in entries:
        word = strip_token(entry.word.strip()).casefold()
        language = match_language(language_tag(entry.language), languages) if entry.language else ""
        if word and language is not None:
            loans.append(_Loan(word, language))
    return loans


def _read_loans(loans: Loans, encoding: str) -> list[_Loan]:
    """Read a user's loanwords from a list, a text file, or a table such as insertions.csv."""
    if isinstance(loans, list | tuple | set):
        return [_Loan(str(word)) for word in loans]
    path = resolve_source_path(path_or_snapshot(loans, "loans"))
    if suffix(path) == ".txt":
        return [_Loan(word) for line in read_lines(path, encoding) for word in split_words(line)]
    rows = read_table(path, ["word"], Reading(encoding=encoding))
    return [_Loan(unescape_formula(row["word"]), row.get("language", "")) for _, row in rows]
