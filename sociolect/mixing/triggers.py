"""Words after which a switch is likelier than the speaker's own habits predict."""

import numpy as np
from pandas import DataFrame, Series, factorize
from scipy import stats

from sociolect.corpora.conversation import UNKNOWN
from sociolect.mixing.talk import KINDS, NONE, Talk
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL

FEWEST_USES = 10
COLUMNS = ("word", "language", "uses", "observed", "expected", "ratio", "speakers", "p", "q")


def triggers(talk: Talk) -> DataFrame:
    """Test each word that enough speakers use, and list them from the likeliest trigger.

    A use counts if a switch inside the utterance could follow it: the next word is clear, and so
    is this or an earlier one. It is expected to be followed by one at its speaker's rate in the
    language that she was then speaking.
    """
    named = (talk.roles["code"] != UNKNOWN).to_numpy()[talk.clear["role"]]
    steps = talk.clear[named & (talk.clear["kind"] == KINDS.index("inside"))]
    place = steps["place"].to_numpy() - 1
    written, spellings = factorize(np.array(talk.words, object)[place])
    folded, words = factorize(np.array([word.casefold() for word in spellings], object))
    uses = DataFrame(
        {
            "word": folded[written],
            "speaker": factorize(talk.roles["speaker"])[0][steps["role"].to_numpy()],
            "observed": (steps["language"] != steps["previous"]).to_numpy(int),
            "uses": 1,
        }
    )
    in_language = uses.groupby(["speaker", steps["previous"].to_numpy()])
    uses["expected"] = in_language["observed"].transform("mean")
    each = uses.groupby(["word", "speaker"]).sum()
    excess = (each["observed"] - each["expected"]).groupby("word").agg(["size", "mean", "sem"])
    table = each.groupby("word").sum().assign(speakers=excess["size"])
    table = table[(table["speakers"] >= FEWEST_FOR_AN_INTERVAL) & (table["uses"] >= FEWEST_USES)]
    if table.empty:
        return DataFrame(columns=COLUMNS)

    table["p"] = _p_values(table, excess.loc[table.index])
    table["q"] = stats.false_discovery_control(table["p"])
    table["ratio"] = table["observed"] / table["expected"]
    kinds = np.where(talk.shared[place], len(talk.languages), talk.language[place])
    commonest = Series(kinds).groupby(uses["word"]).value_counts().unstack().idxmax(axis=1)
    names = {**dict(enumerate([*talk.languages, "shared"])), NONE: "other"}
    table = table.assign(language=commonest.map(names), word=words[table.index])
    table = table.reset_index(drop=True)[list(COLUMNS)]
    return table.sort_values(["p", "word"], ignore_index=True)


def _p_values(table: DataFrame, excess: DataFrame) -> np.ndarray:
    """The larger of two one-sided p-values.

    A t-test of the speakers' excesses treats people as independent, and not words. A binomial
    test keeps a few speakers with nearly equal excesses from passing that on very little.
    """
    t = (excess["mean"] / excess["sem"]).fillna(0)
    by_speakers = stats.t.sf(t, excess["size"] - 1)
    rate = (table["expected"] / table["uses"]).clip(upper=1)
    by_words = stats.binom.sf(table["observed"] - 1, table["uses"], rate)
    return np.asarray(np.maximum(by_speakers, by_words))
