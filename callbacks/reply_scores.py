"""Score generated replies, and the people's, as the listener-identity paper does and beyond."""

import logging
from collections.abc import Sequence
from math import isnan
from typing import Any

from lightning import Trainer

from callbacks.results import ResultsCallback, results_folder
from datamodules import StylePairs
from lightning_modules import ANSWERS, ShardedModule
from lightning_modules.reply_generator import ReplyGenerator
from lightning_modules.results import OTHER_STRENGTHS
from sociolect.corpora.tables import write_table
from sociolect.errors import SociolectError
from sociolect.folders import write_json
from sociolect.generation.bleu_counts import COUNTS, bleu_counts
from sociolect.generation.examples import Answer
from sociolect.generation.fluency import Fluency
from sociolect.generation.scores import Reply, natural_strength, score
from sociolect.style.judge import Judge

log = logging.getLogger(__name__)


class ReplyScores(ResultsCallback[StylePairs]):
    """Logs the scores of docs/generation.md for three sets of replies.

    Those are the model's in the real styles, the people's to the same posts, and the model's to
    the posts that it answers in every style. `validate` also finds the natural strength.

    After `validate` or `test`, `by_style.json` in the trainer's root folder has the scores of each
    style and strength, and `bleu_counts.csv` has what `compare` needs.
    """

    data_class = StylePairs

    def on_results(
        self, trainer: Trainer, model: ShardedModule[Any, Any], data: StylePairs
    ) -> None:
        """Log the scores. One that is undefined is NaN."""
        if trainer.predicting:
            return
        judge, answers, thorough = data.judge, model.gathered(ANSWERS), not model.fitting
        fluency = _fluency(model, data.fluency_model) if thorough else None
        factual = [answer for answer in answers if answer.factual]
        sets = {
            "model": [Reply.of(answer, judge) for answer in factual],
            "human": [Reply.human(answer, judge) for answer in factual],
            "counterfactual": [Reply.of(a, judge) for a in answers if a.example.counterfactual],
        }
        details: dict[str, Any] = {
            "styles": [style._asdict() for style in judge.styles],
            "pivots_of": list(judge.sources),
            "second_judge": judge.second_name,
        }
        for name, own in sets.items():
            scores, details[name] = score(own, judge, fluency, thorough)
            if name == "human":
                del scores["bleu"]  # they are the references
            prefix = "" if name == "model" else f"{name}_"
            model.log_scores({prefix + key: value for key, value in scores.items()})
        if isinstance(model, ReplyGenerator) and (tried := model.gathered(OTHER_STRENGTHS)):
            details |= _strengths(tried, judge, fluency)
            model.log_scores({"natural_strength": details["natural_strength"]})
        if folder := results_folder(trainer):
            write_json(folder / "by_style.json", details)
            rows = _counts_by_conversation(factual, sets["model"])
            write_table(folder / "bleu_counts.csv", ("conversation", *COUNTS), rows)


def _fluency(model: ShardedModule[Any, Any], name: str | None) -> Fluency | None:
    if not name:
        log.info("Fluency isn't scored. Name a data.fluency_model, such as openai-community/gpt2.")
        return None
    if name == model.hparams.get("pretrained"):
        log.warning(f"Fluency is rated by {name}, which wrote the replies, and so favours them.")
    try:
        return Fluency(name, model.device)
    except SociolectError as error:
        log.warning(f"Fluency isn't scored: {error}")
        return None


def _strengths(tried: Sequence[Answer], judge: Judge, fluency: Fluency | None) -> dict[str, Any]:
    """The scores at each strength, the people's on the same posts, and where their ACCs meet."""
    by_strength: dict[float, list[Answer]] = {}
    for answer in sorted(tried, key=lambda answer: answer.strength or 0):
        by_strength.setdefault(answer.strength or 0.0, []).append(answer)
    rows = [
        {"strength": strength} | score([Reply.of(a, judge) for a in own], judge, fluency, True)[0]
        for strength, own in by_strength.items()
    ]
    same_posts = next(iter(by_strength.values()))
    people = score([Reply.human(a, judge) for a in same_posts], judge, fluency, True)[0]
    natural = natural_strength(list(by_strength), [row["acc"] for row in rows], people["acc"])
    if isnan(natural):
        few = isnan(people["acc"])
        why = "too few posts for an ACC" if few else "none of data.strengths gives the people's ACC"
        log.warning(f"There is no natural strength: {why}.")
    return {"strengths": rows, "people_at_strengths": people, "natural_strength": natural}


def _counts_by_conversation(
    answers: Sequence[Answer], replies: Sequence[Reply]
) -> list[tuple[object, ...]]:
    counts: dict[str, list[tuple[int, ...]]] = {}
    for answer, reply in zip(answers, replies, strict=True):
        own = counts.setdefault(answer.example.conversation, [])
        own.append(bleu_counts(reply.words, reply.reference))
    return [(name, *map(sum, zip(*own, strict=True))) for name, own in sorted(counts.items())]
