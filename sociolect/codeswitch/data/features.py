"""The history features: their names, in the order of their columns, and their spans."""

from math import inf

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.float32]

LONG_AGO = 2000  # words; counts stop here, so that no conversation is too long
# For each rate: its prior, the prior's weight, and the spans that it is decayed over.
RATES = {
    "words": (0.5, 0.2, (5, 20, 100, 500, inf)),  # in the second language
    "own words": (0.5, 0.2, (10, 50, inf)),
    "utterances": (0.5, 0.2, (3, 10, 50)),  # that end in the second language
    "outer switches": (0.15, 2, (10, inf)),  # between utterances
    "inner switches": (0.015, 20, (100, inf)),
    "mixing": (0.05, 3, (20, inf)),  # utterances with a switch inside
    "yielding": (0.5, 2, (5, 50)),  # utterances that another speaker follows
    "ending": (0.2, 5, (20,)),  # words that end an utterance
}
RECENT, OWN_RECENT = (10, 30, 100), (20, 100)  # words, in which switches are counted


def _spans(name: str, rate: str) -> list[str]:
    return [f"{name}/{'all' if span == inf else span}" for span in RATES[rate][2]]


# A model reads the columns that there were when it was trained, so a new feature goes last.
# What follows a slash is the span, in words or utterances.
NAMES = (
    *("language", "just switched", "certainty", "word's leaning", "word is unclear"),
    *("utterance has both", "utterance has this", "utterance's switches", "odd switches"),
    *("opened with a switch", "utterance's words", "clear words", "unclear words"),
    *("last utterance's words", "run's words", "run's utterances", "last run's words"),
    *("turn's utterances", "words heard", "since the speaker's other language"),
    *_spans("everyone's words", "words"),
    *_spans("everyone's utterances", "utterances"),
    *_spans("speaker's words", "own words"),
    *_spans("partner's words", "own words"),
    *_spans("speaker's utterances", "utterances"),
    *_spans("partner's utterances", "utterances"),
    *("ending/4", "ending/3", "ending/2", "ending/1", "speaker's ending", "partner's ending"),
    *(
        name
        for kind in ("outer switches", "inner switches")
        for scope in ("", " from here", " by the speaker")
        for name in _spans(kind + scope, kind)
    ),
    *(name for kind in ("mixing", "yielding", "ending") for name in _spans(f"{kind} rate", kind)),
    *(
        f"{outcome}/{words}"
        for words in (1, 2, 3)
        for outcome in ("seen", "then an end", "then a turn", "then inner", "then outer")
    ),
    *("frequency here", "frequency there", "commoner here", "letters", "capital", "compound"),
    *("word before's frequency", "word before commoner here", "least at home", "most at home"),
    *("mean at home", "words from there"),
    *("echo", "echoes the end", "share echoed", "partner's length", "repetition"),
    *(f"switches/{span}" for span in RECENT),
    *(f"speaker's switches/{span}" for span in OWN_RECENT),
    *("recent speakers", "speaker's recent utterances", "spoke before last"),
    "since this word",
    *(
        f"{outcome}/{n}"
        for n in (1, 2)
        for outcome in ("said before", "ended before", "led before")
    ),
)
FEATURES = len(NAMES)
