"""Choose a prediction's most influential phrases, and write them to `phrases.jsonl`."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sociolect.outputs import replacing
from sociolect.prediction.phrases import Phrase
from sociolect.prediction.windows import Window, phrase_text

TOP_PHRASES = 10
_DECIMALS = 7  # of a relevance
MIXED = "mixed"  # the language of a phrase that has words of both


def top_phrases(
    phrases: Sequence[Phrase], relevances: Sequence[float]
) -> list[tuple[Phrase, float]]:
    """Return the ten most relevant phrases of the dialogue, and of the speakers' description.

    The two are limited separately, so that neither crowds out the other. Each phrase comes with its
    relevance. Those whose removal flips the prediction come first, and then the larger changes.
    `relevances` may be padded past the last phrase.
    """
    top = []
    counts: Counter[str] = Counter()
    for phrase, relevance in sorted(
        zip(phrases, relevances, strict=False), key=_influence_sort_key
    ):
        passage = "prompt" if phrase.attribute else "dialogue"
        counts[passage] += 1
        if counts[passage] <= TOP_PHRASES:
            top.append((phrase, relevance))
    return top


def _influence_sort_key(scored_phrase: tuple[Phrase, float]) -> tuple[bool, float]:
    """Return the sort key of a (phrase, relevance) pair, to put the most influential first.

    Phrases whose removal flips the prediction, which have a negative relevance, come first. Then
    the order is by absolute relevance.
    """
    _, relevance = scored_phrase
    return relevance >= 0, -abs(relevance)


def write_phrases(path: Path, records: Iterable[Mapping[str, object]]) -> None:
    """Write each prediction's record of influential phrases as one line of a JSON Lines file."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def window_record(window: Window) -> dict[str, object]:
    """Return a model input's fields for `phrases.jsonl`, the file of explained predictions.

    They are the `prompt` that describes the speakers, the `dialogue`, and `candidates`, the number
    of phrases in the dialogue.
    """
    _, prompt, dialogue = window
    return {"prompt": prompt.text, "dialogue": dialogue.text, "candidates": len(dialogue.phrases)}


def phrase_record(window: Window, phrase: Phrase, relevance: float) -> dict[str, object]:
    """Return one input phrase's record for `phrases.jsonl`: its text, relevance and location."""
    record: dict[str, object] = {
        "text": phrase_text(window, phrase),
        "relevance": round(relevance, _DECIMALS),
    }
    for name, value in phrase._asdict().items():
        if value is not None:
            record[name] = value
    return record
