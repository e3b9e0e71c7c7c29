"""Find trigger words: those after which speakers leave the host language unusually often."""

import numpy as np
from pandas import DataFrame, Series, factorize
from scipy.special import bdtrc, stdtr

from sociolect.arrays import Floats
from sociolect.corpora.word_table import NO_INDEX
from sociolect.mixing.tagged_words import INSIDE, TaggedWordTable
from sociolect.statistics import MIN_CLUSTERS_FOR_INTERVAL

MIN_TRIGGER_USES = 10
_COLUMNS = ("word", "language", "uses", "observed", "expected", "ratio", "speakers", "p", "q")


def find_trigger_words(word_table: TaggedWordTable) -> DataFrame:
    """Test whether each common word comes before a switch more than by chance, lowest p first.

    Each utterance's switches are expected to fall evenly among its words. So neither a speaker's
    overall rate nor a topic can make a word stand out.
    """
    uses = _uses_before_a_possible_switch(word_table)
    word_indices = uses.pop("word_index").to_numpy()
    type_ids, types = word_table.word_types(word_indices)

    by_speaker = uses.assign(type_id=type_ids, uses=1).groupby(["type_id", "speaker"]).sum()
    excess = by_speaker["observed"] - by_speaker["expected"]
    excess_statistics = excess.groupby("type_id").agg(["size", "mean", "sem"])
    table = by_speaker.groupby("type_id").sum().assign(speakers=excess_statistics["size"])
    has_enough_speakers = table["speakers"] >= MIN_CLUSTERS_FOR_INTERVAL
    table = table[has_enough_speakers & (table["uses"] >= MIN_TRIGGER_USES)]
    if table.empty:
        return DataFrame(columns=_COLUMNS)

    table["p"] = _p_values(table, excess_statistics.loc[table.index])
    table["q"] = benjamini_hochberg(table["p"].to_numpy())
    table["ratio"] = table["observed"] / table["expected"]

    languages = Series(word_table.word_language[word_indices])
    commonest_language = languages.groupby(type_ids).value_counts().unstack().idxmax(axis=1)
    tags = dict(enumerate(word_table.languages)) | {NO_INDEX: "shared"}
    table = table.assign(language=commonest_language.map(tags), word=types[table.index])
    return table[list(_COLUMNS)].sort_values(["p", "word"], ignore_index=True)


def _uses_before_a_possible_switch(word_table: TaggedWordTable) -> DataFrame:
    """Return a row for each word after which the speaker could switch out of the host language.

    The host is the utterance's main language. Such a word is in the host or in several languages,
    the last unambiguous word was in the host, and the next word is unambiguous. Its row has its
    `word_index` and `speaker`, whether a switch was `observed`, and the number of switches
    `expected` there if the utterance's switches fell evenly.
    """
    next_words = word_table.unambiguous
    word_indices = next_words["word_index"].to_numpy() - 1
    person_of_role, _ = factorize(word_table.people)
    is_counted = (
        (next_words["kind"] == INSIDE)
        & (next_words["previous_language"] == word_table.host_language[next_words["utterance"]])
        & (
            (word_table.word_language[word_indices] != NO_INDEX)
            | word_table.is_shared_word[word_indices]
        )
        & (person_of_role[next_words["role"]] != NO_INDEX)
        & word_table.is_selected_unambiguous
    )
    # Shared words hide where the language changed, so a step over them is several chances.
    n_chances = next_words["word_index"].diff()[is_counted]
    steps = next_words[is_counted]
    is_switch = (steps["language"] != steps["previous_language"]).astype(int)
    counts = DataFrame({"switches": is_switch, "chances": n_chances})
    utterance_totals = counts.groupby(steps["utterance"]).transform("sum")
    return DataFrame(
        {
            "word_index": word_indices[is_counted],
            "speaker": person_of_role[steps["role"]],
            "observed": is_switch,
            "expected": n_chances * utterance_totals["switches"] / utterance_totals["chances"],
        }
    )


def benjamini_hochberg(p_values: Floats) -> Floats:
    """Turn p-values into q-values. `scipy.stats` would take half a second to import for this."""
    n_tests = len(p_values)
    descending = np.argsort(p_values)[::-1]
    ranks = np.arange(n_tests, 0, -1)
    q_values = np.empty(n_tests)
    q_values[descending] = np.minimum.accumulate(p_values[descending] * n_tests / ranks)
    return q_values


def _p_values(totals: DataFrame, excess: DataFrame) -> Floats:
    """Return each word's p-value for being followed by a switch more often than expected.

    It is the larger of two one-sided p-values. A t-test of the speakers' excess switches treats
    people as independent, and not words. A binomial test keeps a few speakers with nearly equal
    excesses from passing the t-test on very little evidence.

    Args:
        totals: Each word's `uses`, and its `observed` and `expected` switches.
        excess: The `size`, `mean` and `sem` of its speakers' observed minus expected switches.
    """
    t_statistic = (excess["mean"] / excess["sem"]).fillna(0)
    t_test_p = stdtr(excess["size"] - 1, -t_statistic)
    expected_rate = (totals["expected"] / totals["uses"]).clip(upper=1)
    binomial_p = bdtrc(totals["observed"] - 1, totals["uses"], expected_rate)
    return np.asarray(np.maximum(t_test_p, binomial_p))
