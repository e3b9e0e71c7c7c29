"""Words after which a speaker leaves her utterance's host language more than after its others."""

import numpy as np
from pandas import DataFrame, Series, factorize
from scipy.special import bdtrc, stdtr

from sociolect.corpora.word_table import NO_INDEX
from sociolect.mixing.talk import KINDS, TaggedTalk
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL

FEWEST_USES = 10
COLUMNS = ("word", "language", "uses", "observed", "expected", "ratio", "speakers", "p", "q")


def triggers(talk: TaggedTalk) -> DataFrame:
    """Test each word that enough speakers use, and list them from the likeliest before a switch.

    A use counts if the speaker could leave the host right after it: it is the host's or shared, the
    last clear word was the host's, and the next word is clear. Each utterance's switches are
    expected to fall evenly among such uses, so that no speaker's habit and no topic can count.
    """
    clear, people = talk.clear, factorize(talk.people)[0]
    place = clear["place"].to_numpy() - 1
    in_host = clear["previous"] == talk.host[clear["utterance"]]
    known = (talk.language[place] != NO_INDEX) | talk.shared[place]
    counts = (clear["kind"] == KINDS.index("inside")) & in_host & known
    counts &= (people[clear["role"]] != NO_INDEX) & talk.is_chosen_clear
    # Shared words hide where the language changed, so a step over them is several chances.
    chances = clear["place"].diff()[counts]
    steps, place = clear[counts], place[counts]
    numbers, words = talk.word_types(place)
    switches = (steps["language"] != steps["previous"]).astype(int)
    totals = DataFrame({"switches": switches, "chances": chances})
    totals = totals.groupby(steps["utterance"]).transform("sum")
    uses = DataFrame({"word": numbers, "speaker": people[steps["role"]], "uses": 1}, steps.index)
    uses = uses.assign(observed=switches, expected=chances * totals["switches"] / totals["chances"])

    each = uses.groupby(["word", "speaker"]).sum()
    excess = (each["observed"] - each["expected"]).groupby("word").agg(["size", "mean", "sem"])
    table = each.groupby("word").sum().assign(speakers=excess["size"])
    table = table[(table["speakers"] >= FEWEST_FOR_AN_INTERVAL) & (table["uses"] >= FEWEST_USES)]
    if table.empty:
        return DataFrame(columns=COLUMNS)

    table["p"] = _p_values(table, excess.loc[table.index])
    table["q"] = benjamini_hochberg(table["p"].to_numpy())
    table["ratio"] = table["observed"] / table["expected"]
    kinds = Series(talk.language[place]).groupby(numbers).value_counts()
    names = {**dict(enumerate(talk.languages)), NO_INDEX: "shared"}
    table = table.assign(
        language=kinds.unstack().idxmax(axis=1).map(names), word=words[table.index]
    )
    table = table.reset_index(drop=True)[list(COLUMNS)]
    return table.sort_values(["p", "word"], ignore_index=True)


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """Turn p-values into q-values. `scipy.stats` would take half a second to import for this."""
    descending = np.argsort(p)[::-1]
    q = np.empty(len(p))
    q[descending] = np.minimum.accumulate(p[descending] * len(p) / np.arange(len(p), 0, -1))
    return q


def _p_values(table: DataFrame, excess: DataFrame) -> np.ndarray:
    """The larger of two one-sided p-values.

    A t-test of the speakers' excesses treats people as independent, and not words. A binomial
    test keeps a few speakers with nearly equal excesses from passing that on very little.
    """
    t = (excess["mean"] / excess["sem"]).fillna(0)
    by_speakers = stdtr(excess["size"] - 1, -t)
    rate = (table["expected"] / table["uses"]).clip(upper=1)
    by_words = bdtrc(table["observed"] - 1, table["uses"], rate)
    return np.asarray(np.maximum(by_speakers, by_words))
