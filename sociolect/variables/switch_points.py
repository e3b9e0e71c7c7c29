"""Treat code-switching as a variable: at each word, does the language switch or stay?"""

import numpy as np
from pandas import DataFrame, Series

from sociolect.corpora.annotations import Annotations
from sociolect.corpora.conversation import AFTER_PAUSE, AFTER_RETRACE, POS
from sociolect.corpora.languages import choose_languages, language_counts, match_language
from sociolect.corpora.word_table import NO_INDEX, WordTable
from sociolect.errors import SociolectError, format_list
from sociolect.statistics.defaults import MIN_KNOWN_SHARE
from sociolect.tagging.tag_origins import without_false_header_tags
from sociolect.variables.tokens import VARIANT

SWITCH = "switch"
_STAY = "stay"
SWITCH_VARIANTS = (SWITCH, _STAY)
_POS_BEFORE = "pos_before"
_FACTORS = (AFTER_PAUSE, AFTER_RETRACE, _POS_BEFORE, POS, "language_before", "after_switch")


def annotate_switches(word_table: WordTable, annotations: Annotations) -> None:
    """Annotate each word as `switch` or `stay`, by whether its language differs from the last's.

    Only words with exactly one language count, and the first in each utterance gets no annotation.
    `annotations` also gains columns about the previous word: its language, its part of speech and
    whether it was a switch. The switches are those that the `describe` command counts as `inside`
    an utterance.
    """
    languages = _unambiguous_languages(word_table)
    utterances = word_table.utterance_of_word[languages.index]
    follows_word = np.diff(utterances, prepend=NO_INDEX) == 0
    is_switch = follows_word & (languages != languages.shift())
    columns = {
        SWITCH: is_switch.map({True: SWITCH, False: _STAY}),
        "language_before": languages.shift(),
        "after_switch": is_switch.shift(fill_value=False).map({True: "yes", False: "no"}),
    }
    if POS in annotations.word_columns:
        columns[_POS_BEFORE] = annotations.word_columns[POS].shift()[languages.index]
    annotations.drop(*columns)
    for column, values in columns.items():
        annotations.word_columns[column] = values[follows_word].astype(object)
    annotations.codes += [column for column in columns if column != SWITCH]


def _unambiguous_languages(word_table: WordTable) -> Series:
    """Return the language of each word that is in one of the two main languages, by word index."""
    counts = language_counts(word_table.conversations)
    languages = tuple(choose_languages(counts, None, "languages"))
    if len(languages) < 2:
        raise SociolectError(
            "--annotation switch needs words tagged in two languages. `sociolect tag` can tag them."
        )
    conversations = {conversation.id: conversation for conversation in word_table.conversations}
    word_languages = []
    for conversation in without_false_header_tags(conversations, languages).values():
        for utterance in conversation.utterances:
            word_languages += [match_language(tag, languages) for tag in utterance.languages]
    return Series(word_languages, dtype=object).dropna()


def choose_switch_predictors(rows: DataFrame) -> tuple[list[str], list[str]]:
    """Choose the linguistic predictors for the default regression of whether a word is a switch.

    Return their column names, and a list with a note on any that are left out. A part-of-speech
    tagger may know no word of the other language, so a factor must be known for enough tokens of
    each variant, and not just overall.
    """
    varying = [column for column in _FACTORS if column in rows and rows[column].nunique() > 1]
    lowest_share_known = rows[varying].notna().groupby(rows[VARIANT]).mean().min()
    factors = [column for column in varying if lowest_share_known[column] >= MIN_KNOWN_SHARE]
    left_out = [f"“{column}”" for column in _FACTORS if column not in factors]
    if not left_out:
        return factors, []
    note = f"The default model leaves out {format_list(left_out)}: too few words are marked for it."
    return factors, [note]
