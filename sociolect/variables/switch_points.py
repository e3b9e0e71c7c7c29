"""Make "a switch comes here" a variable, with what stands on each side of each place."""

from itertools import chain

import numpy as np
from pandas import DataFrame, Series

from sociolect.corpora.annotations import Annotations
from sociolect.corpora.conversation import AFTER_PAUSE, AFTER_RETRACE, POS
from sociolect.corpora.languages import choose_languages, language_counts, match_language
from sociolect.corpora.word_table import NO_INDEX, WordTable
from sociolect.errors import SociolectError, format_list
from sociolect.statistics.defaults import LEAST_KNOWN
from sociolect.tagging.tag_origins import without_false_header_tags
from sociolect.variables.tokens import VARIANT

SWITCH = "switch"
SWITCH_VARIANTS = (SWITCH, "stay")
_POS_BEFORE = "pos_before"
_FACTORS = (AFTER_PAUSE, AFTER_RETRACE, _POS_BEFORE, POS, "language_before", "after_switch")


def annotate_switches(talk: WordTable, annotations: Annotations) -> None:
    """Annotate each unambiguous word that follows another in its utterance, as a switch or not.

    Those that switch are the ones that `describe` counts as `inside`.
    """
    languages = tuple(choose_languages(language_counts(talk.conversations), None, "languages"))
    if len(languages) < 2:
        raise SociolectError("switches take words in two languages. `sociolect tag` can give them.")
    by_name = {conversation.id: conversation for conversation in talk.conversations}
    tagged = without_false_header_tags(by_name, languages).values()
    tags = chain.from_iterable(said.languages for each in tagged for said in each.utterances)
    clear = Series([match_language(tag, languages) for tag in tags], dtype=object).dropna()

    utterances = talk.utterance_of_word[clear.index]
    follows = np.diff(utterances, prepend=NO_INDEX) == 0
    is_switch = follows & (clear != clear.shift())
    columns = {
        SWITCH: is_switch.map(dict(zip((True, False), SWITCH_VARIANTS, strict=True))),
        "language_before": clear.shift(),
        "after_switch": is_switch.shift(fill_value=False).map({True: "yes", False: "no"}),
    }
    if POS in annotations.word_columns:
        columns[_POS_BEFORE] = annotations.word_columns[POS].shift()[clear.index]
    annotations.drop(*columns)
    for name, values in columns.items():
        annotations.word_columns[name] = values[follows].astype(object)
    annotations.codes += [name for name in columns if name != SWITCH]


def switch_factors(rows: DataFrame) -> tuple[list[str], list[str]]:
    """Choose the default model's columns about a place, and note which it leaves out.

    A tagger may know no word of the other language, so a column must be known for each variant.
    """
    present = [name for name in _FACTORS if name in rows and rows[name].nunique() > 1]
    least_known = rows[present].notna().groupby(rows[VARIANT]).mean().min()
    factors = [name for name in present if least_known[name] >= LEAST_KNOWN]
    others = [f"“{name}”" for name in _FACTORS if name not in factors]
    if not others:
        return factors, []
    return factors, [
        f"The default model leaves out {format_list(others)}: too little of it is marked."
    ]
