"""The table of utterances that the regressions are fitted to."""

from collections.abc import Sequence

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.variation.attributes import Attributes
from sociolect.variation.talk import NONE, Talk

_COLUMNS = (
    *("conversation", "utterance", "speaker", "partner", "start", "end", "words", "clear"),
    *("language", "mixed", "shared", "own_mixed", "heard_mixed", "own_shared", "heard_shared"),
    "text",
)


def choice_columns(language: str) -> tuple[str, str, str]:
    """The columns that say whether a language is an utterance's, the partner's, and her last."""
    return f"in_{language}", f"partner_in_{language}", f"last_in_{language}"


def own_columns(languages: Sequence[str]) -> list[str]:
    """The table's columns, besides those of attributes."""
    choices = [name for language in languages for name in choice_columns(language)]
    return [*_COLUMNS, *choices]


def utterance_rows(talk: Talk, attributes: Attributes) -> DataFrame:
    """A row for each utterance with two clear words or more, since a shorter one can't mix."""
    counts = talk.words_by_language()
    role, before, partner = (talk.said[name].to_numpy() for name in ("role", "before", "partner"))
    clear, main = counts.sum(axis=1), _main_languages(talk, counts)
    flags = {
        "mixed": counts.max(axis=1) < clear,
        "shared": np.bincount(talk.utterance[talk.shared], minlength=len(role)) > 0,
    }
    own, heard = (
        (before != NONE) & (role[before] == role),
        (before != NONE) & (role[before] != role),
    )
    for name in ("mixed", "shared"):
        flags[f"own_{name}"] = own & flags[name][before]
        flags[f"heard_{name}"] = heard & flags[name][before]

    language = Series(main).where(main != NONE)
    partners = Series(language.to_numpy()[before]).where(heard)
    last = language.groupby(role).ffill().groupby(role).shift()
    choices = {
        name: (column == number).astype("Int64").where(column.notna())
        for number, tag in enumerate(talk.languages)
        for name, column in zip(choice_columns(tag), (language, partners, last), strict=True)
    }

    kept = np.flatnonzero(clear >= 2)
    said, role, partner = [talk.utterances[n] for n in kept], role[kept], partner[kept]
    table = DataFrame(
        {
            "conversation": talk.roles["conversation"].to_numpy()[role],
            "utterance": [one.number for one in said],
            "speaker": talk.roles["speaker"].to_numpy()[role],
            "partner": talk.roles["speaker"].reindex(partner).to_numpy(),
            "start": np.array([one.start for one in said], float),
            "end": np.array([one.end for one in said], float),
            "words": [len(one.words) for one in said],
            "clear": clear[kept],
            "language": np.array(talk.languages, object)[main[kept]],
            **{name: flag[kept].astype(int) for name, flag in flags.items()},
            **{name: column.array[kept] for name, column in choices.items()},
        }
    )
    theirs = attributes.table[list(attributes.personal)].add_prefix("partner_")
    facts = (attributes.table.reindex(role), theirs.reindex(partner))
    table = concat([table, *(part.reset_index(drop=True) for part in facts)], axis=1)
    return table.assign(text=[" ".join(one.words) for one in said])


def _main_languages(talk: Talk, counts: np.ndarray) -> np.ndarray:
    """Each utterance's commonest language, or `NONE`. In a tie it is the one that comes first."""
    utterance, language = (talk.clear[name].to_numpy() for name in ("utterance", "language"))
    top = counts[utterance, language] == counts.max(axis=1)[utterance]
    owners, firsts = np.unique(utterance[top], return_index=True)
    main = np.full(len(counts), NONE)
    main[owners] = language[top][firsts]
    return main
