"""An evaluation's results as tables."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from sociolect.folders import read_json
from sociolect.report import switches
from sociolect.report.replies import reply_tables
from sociolect.report.tables import Table

_SETS = {
    "every_": "on running speech",
    "human_": "of the corpus's replies",
    "counterfactual_": "with every post answered in every style",
}
_MEANINGS = {
    **{name: name for name in ("accuracy", "precision", "recall", "perplexity", "fluency")},
    **{name: f"{name} scored" for name in ("speakers", "listeners", "conversations", "replies")},
    **{name: name.upper() for name in ("f1", "bleu", "acc", "pwp", "pwr")},
    **{"dist_1": "DIST-1", "dist_2": "DIST-2", "acc_2": "ACC-2", "pwr_20": "PWR in 20 replies"},
    **{"examples": "boundaries scored", "documents": "documents scored"},
    "score": "what chose the best checkpoint",
    "f1_no_shortcut": "F1 where the utterance is in one language so far",
    "average_precision": "average precision",
    "calibration_error": "calibration: the mean gap between chance and outcome",
    "threshold": "threshold for the scored boundaries",
    "every_threshold": "threshold for running speech",
    "best_threshold": "threshold that would have given the best F1",
    "lil_correlation": "rank correlation of LIL with real removal",
    "lil_direction": "share of phrases whose direction LIL gets right",
    "distance_correlation": "rank correlation of distance alone with real removal",
    "lil_advantage": "LIL's rank correlation less that of distance alone",
    "lil_examples": "boundaries at which each phrase was really removed",
    "acc_second": "ACC by a second kind of classifier",
    "unseen": "share of replies with an unseen word",
    "length": "words in a reply",
    "shuffled_perplexity": "perplexity with the posts shuffled",
    "style_gain": "style gain",
    "natural_strength": "strength at which ACC meets that of the corpus's replies",
}


def meaning(score: str) -> str:
    """What one of sociolect's scores is, in words. A user's own score has none."""
    if score in _MEANINGS:
        return _MEANINGS[score]
    if found := re.fullmatch(rf"({'|'.join(_SETS)})(.+)", score):
        return meaning(found[2]) and f"{meaning(found[2])}, {_SETS[found[1]]}"
    whole = score.removesuffix("_error")
    return f"standard error of the {_MEANINGS[whole]}" if whole in _MEANINGS else ""


def every_score(metrics: Mapping[str, Mapping[str, float | None]]) -> Table:
    """A run's `metrics.json`, with a column for each command that gave scores."""
    metrics = {command: scores for command, scores in metrics.items() if scores}
    names = dict.fromkeys(name for scores in metrics.values() for name in scores)
    rows = [
        (name, *(_count_or_score(own.get(name)) for own in metrics.values()), meaning(name))
        for name in names
    ]
    title = "The best validation during training (fit), and the latest of each other command"
    return Table("scores", title, ("score", *metrics, "what it is"), rows)


def detail_tables(scores: Mapping[str, float], folder: Path) -> list[Table]:
    """The tables of whatever the callbacks have written into a folder, and of LIL's check."""
    tables: list[Table] = []
    if (path := folder / "breakdown.json").exists():
        tables += switches.switch_tables(read_json(path))
    if (path := folder / "families.json").exists():
        tables.append(switches.families_table(read_json(path)))
    if scores.get("lil_examples"):
        tables.append(switches.faithfulness_table(scores))
    if (path := folder / "by_style.json").exists():
        tables += reply_tables(scores, read_json(path))
    return tables


def shown_tables(scores: Mapping[str, float], details: Sequence[Table]) -> list[Table]:
    """What a terminal or a notebook shows: a task's own tables, and any score that isn't ours."""
    tables = [*([switches.score_table(scores)] if "f1_no_shortcut" in scores else []), *details]
    laid_out = any(table.name == "scores" for table in tables)
    rest = [(n, _count_or_score(s)) for n, s in scores.items() if not (laid_out and meaning(n))]
    name, title = ("other-scores", "Other scores") if laid_out else ("scores", "Scores")
    return tables + [Table(name, title, ("score", "value"), rest)] * bool(rest)


def _count_or_score(score: float | None) -> float | None:
    """A count as a whole number again, since Lightning logs every score as a float."""
    return int(score) if score and score > 1 and score % 1 == 0 else score
