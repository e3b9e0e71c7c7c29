"""Measure whether models with different seeds rely on the same phrases.

This follows section 7 of Ostapenko et al. (2022).
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from math import ceil, nan
from pathlib import Path
from random import Random
from statistics import fmean, median, pstdev
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from sociolect.corpora.json_files import read_records
from sociolect.errors import SociolectError
from sociolect.prediction.phrase_records import MIXED

Place = tuple[str, int, int]
"""Identifies an example by its conversation, its utterance, and how many words of that are read."""

_PhraseId = TypeVar("_PhraseId", int, tuple[int, int])

PHRASE_GROUP_SIZES = {
    "singles": 1,
    "pairs": 2,
    "trios": 3,
}  # how many phrases each kind of group has
_N_TOP_GROUPS = 10  # agreement is averaged over this many of the most shared groups
_N_PERMUTATIONS = 999  # of the models between the two sides, in `agreement_test`
_MAX_TESTED_EXAMPLES = 200  # in `agreement_test`
_TIE_DECIMALS = 9  # differences in agreement that are equal to this many decimals are ties
_N_SIMULATIONS = 2000  # of the chance level, over all the examples together


class Influence(NamedTuple):
    """An influence is a dialogue phrase whose removal flips a prediction.

    The boundary is the point between words at which a code-switch is predicted.

    Attributes:
        start: The number of its utterance, and the position of its first word there.
        language: `same` as the one being spoken at the boundary, `other`, `mixed` or `unclear`.
        distance: The number of words between it and the boundary.
    """

    start: tuple[int, int]
    language: str
    distance: int


class ExplainedPrediction(NamedTuple):
    """Hold one model's decision on one example, and the phrases behind it.

    Attributes:
        switch: Whether the example's true label is a code-switch.
        right: Whether the model predicted the label.
        influences: The dialogue phrases whose removal flips the prediction.
        candidates: How many phrases the dialogue has.
        attributes: (attribute, relevance) for each phrase that describes a speaker, from the most
            influential. A negative relevance means that its removal flips the prediction.
    """

    switch: bool
    right: bool
    influences: list[Influence]
    candidates: int
    attributes: list[tuple[str, float]]

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Self:
        """Build an explained prediction from a parsed line of `phrases.jsonl`.

        That file lists each prediction's most influential phrases. Only a code-switch model's lines
        give each phrase's language, and its distance from the point of prediction.
        """
        boundary_language = record.get("language")
        language_relations = {boundary_language: "same", MIXED: MIXED, None: "unclear"}
        influences = []
        attributes = []
        for phrase in record["phrases"]:
            if "utterance" in phrase and phrase["relevance"] < 0:
                influence = Influence(
                    start=(phrase["utterance"], phrase["position"]),
                    language=language_relations.get(phrase.get("language"), "other"),
                    distance=phrase.get("distance", 0),
                )
                influences.append(influence)
            if "attribute" in phrase:
                attributes.append((phrase["attribute"], phrase["relevance"]))
        return cls(
            switch=record["label"] == 1,
            right=record["predicted"] == record["label"],
            influences=influences,
            candidates=record["candidates"],
            attributes=attributes,
        )


ModelExplanations = Mapping[Place, ExplainedPrediction]
"""Holds one model's explanations, by example."""


def read_explanations(path: Path) -> ModelExplanations:
    """Read a model's `phrases.jsonl`, which lists each prediction's most influential phrases.

    The result's keys are (conversation id, utterance number, number of its words read).
    """
    explanations = {}
    for line, record in read_records(path):
        try:
            place = (record["conversation"], record["utterance"], record["words"])
            explanations[place] = ExplainedPrediction.of(record)
        except (KeyError, TypeError) as error:
            raise SociolectError.at(path, line, "not a line of a phrases.jsonl.") from error
    return explanations


def shared_examples(models: Sequence[ModelExplanations]) -> list[Place]:
    """List the examples that every model has explained, in sorted order.

    Each is (conversation id, utterance number, number of its words read).
    """
    examples_by_model = [set(model) for model in models]
    return sorted(set.intersection(*examples_by_model))


def examples_helped_by_prompts(
    prompted: Sequence[ModelExplanations], baselines: Sequence[ModelExplanations]
) -> list[Place]:
    """List the examples that most `prompted` models get right, and most `baselines` get wrong.

    A prompted model is one that reads a description of the speakers.
    """
    return [
        place
        for place in shared_examples([*prompted, *baselines])
        if _share_right(prompted, place) > 0.5 and _share_right(baselines, place) < 0.5
    ]


def _share_right(models: Sequence[ModelExplanations], place: Place) -> float:
    return fmean(model[place].right for model in models)


def agreement(phrases: Sequence[Collection[_PhraseId]], size: int) -> float | None:
    """Measure how far models agree on which phrases decide one example, from 0 to 1.

    An influential phrase is one whose removal flips the prediction. For each set of `size` such
    phrases, take the proportion of models that have it. The result is the mean over the ten most
    widely shared sets.

    Args:
        phrases: Each model's influential phrases on one example, by their starts or indices.
        size: The number of phrases in a set. If no model has that many, the result is None.
    """
    models_per_group = Counter(
        group for model_phrases in phrases for group in combinations(sorted(model_phrases), size)
    )
    top_counts = [count for _, count in models_per_group.most_common(_N_TOP_GROUPS)]
    if not top_counts:
        return None
    n_models = len(phrases)
    return fmean(top_counts) / n_models


def agreement_test(
    first: Sequence[ModelExplanations], second: Sequence[ModelExplanations], size: int
) -> tuple[float, float]:
    """Test whether two sets of models differ in how far they agree on influential phrases.

    An influential phrase is one whose removal flips the prediction. Agreement is on sets of `size`
    such phrases, among the models of one side. Each permutation of the test assigns the models at
    random to two sides of the same sizes, because agreement depends on the number of models. The
    examples are sampled from all the shared ones, because which of them one side gets right and the
    other wrong depends on the sides.

    Returns:
        The agreement among `first` minus that among `second`, centred on its mean over the
        permutations, and the two-sided p-value. Both are NaN if either side has no set of `size`
        phrases.
    """
    models = [*first, *second]
    rng = np.random.default_rng(0)
    n_assignments = _N_PERMUTATIONS + 1  # the observed assignment comes first
    observed_assignment = np.arange(len(models)) < len(first)
    on_first_side = np.tile(observed_assignment, (n_assignments, 1))
    on_first_side[1:] = rng.permuted(on_first_side[1:], axis=1)
    sides = np.stack([on_first_side, ~on_first_side]).astype(np.float32)  # (2, assignments, models)
    side_sizes = sides.sum(axis=-1)

    agreement_sums = np.zeros(side_sizes.shape)  # (2, assignments)
    example_counts = np.zeros(side_sizes.shape)
    places = shared_examples(models)
    for example_index in rng.permutation(len(places))[:_MAX_TESTED_EXAMPLES]:
        has_group = _phrase_set_indicators(models, places[example_index], size)
        models_per_group = sides @ has_group  # (2, assignments, groups)
        top_counts = np.partition(models_per_group, -_N_TOP_GROUPS)[..., -_N_TOP_GROUPS:]
        n_top_groups = (top_counts > 0).sum(axis=-1)
        agreement_sums += top_counts.sum(axis=-1) / np.maximum(n_top_groups, 1) / side_sizes
        example_counts += n_top_groups > 0
    observed_example_counts = example_counts[:, 0]
    if not observed_example_counts.all():
        return nan, nan

    first_agreement, second_agreement = agreement_sums / np.maximum(example_counts, 1)
    leads = (first_agreement - second_agreement).round(_TIE_DECIMALS)
    observed_lead = leads[0]
    upper_tail = (leads >= observed_lead).mean()
    lower_tail = (leads <= observed_lead).mean()
    p_value = float(2 * min(upper_tail, lower_tail))
    return float(observed_lead - leads.mean()), min(p_value, 1)


def _phrase_set_indicators(
    models: Sequence[ModelExplanations], place: Place, size: int
) -> NDArray[np.float32]:
    """Return a 0/1 matrix, (models, phrase sets), of which sets each model finds influential.

    The sets are all combinations of `size` phrases of the example at `place` that are influential
    for some model. A phrase is influential if its removal flips the prediction. `_N_TOP_GROUPS`
    columns of zeros are appended, so that a caller can always take that many top columns.
    """
    rows_by_group: dict[tuple[tuple[int, int], ...], list[int]] = defaultdict(list)
    for row, model in enumerate(models):
        for group in combinations(sorted(_phrase_starts(model[place])), size):
            rows_by_group[group].append(row)
    indicators = np.zeros((len(models), len(rows_by_group) + _N_TOP_GROUPS), dtype=np.float32)
    for column, rows in enumerate(rows_by_group.values()):
        indicators[rows, column] = 1
    return indicators


def _phrase_starts(explanation: ExplainedPrediction) -> list[tuple[int, int]]:
    """List the (utterance, position) at which each phrase that flips the prediction starts.

    The start identifies a phrase across models.
    """
    return [influence.start for influence in explanation.influences]


def agreement_by_set_size(
    models: Sequence[ModelExplanations], examples: Sequence[Place]
) -> dict[str, dict[str, float]]:
    """Measure how far models agree on the influential phrases, in sets of one, two and three.

    An influential phrase is one whose removal flips the prediction. The result's keys are
    `singles`, `pairs` and `trios`. Each has the agreement's `mean` and standard `deviation` over
    the examples, and its `chance` level, which is the agreement when each model picks as many of
    the dialogue's phrases at random. `examples` counts those used, and `left out` those where no
    model has a set of that size.
    """
    results = {}
    for name, size in PHRASE_GROUP_SIZES.items():
        rng = Random(0)
        observed = []
        simulated = []
        for place in examples:
            explanations = [model[place] for model in models]
            phrases = [_phrase_starts(explanation) for explanation in explanations]
            example_agreement = agreement(phrases, size)
            if example_agreement is None:
                continue
            observed.append(example_agreement)
            simulations_per_example = ceil(_N_SIMULATIONS / len(examples))
            for _ in range(simulations_per_example):
                simulated.append(_random_agreement(explanations, size, rng))
        results[name] = {
            "mean": fmean(observed) if observed else nan,
            "deviation": pstdev(observed) if observed else nan,
            "chance": fmean(simulated) if observed else nan,
            "examples": len(observed),
            "left out": len(examples) - len(observed),
        }
    return results


def _random_agreement(explanations: Sequence[ExplainedPrediction], size: int, rng: Random) -> float:
    """Simulate the models' chance agreement on which phrases decide one example.

    Each model's influential phrases are replaced with as many random ones, and sets of `size`
    phrases are compared.
    """
    random_phrases = [
        rng.sample(range(explanation.candidates), len(explanation.influences))
        for explanation in explanations
    ]
    return agreement(random_phrases, size) or 0


def summarise_influences(explanations: Sequence[ExplainedPrediction]) -> dict[str, float]:
    """Count the phrases whose removal flips a code-switch prediction, and summarise them.

    `phrases` is their number. `same`, `other`, `mixed` and `unclear` are their proportions by
    language, relative to the one being spoken at the point of prediction. `distance` is their
    median distance in words from that point.
    """
    influences = [influence for explanation in explanations for influence in explanation.influences]
    language_counts = Counter(influence.language for influence in influences)
    distances = [influence.distance for influence in influences]

    summary: dict[str, float] = {"phrases": len(influences)}
    for language in ("same", "other", MIXED, "unclear"):
        summary[language] = language_counts[language] / len(influences) if influences else nan
    summary["distance"] = float(median(distances)) if distances else nan
    return summary


def rank_attributes(explanations: Sequence[ExplainedPrediction]) -> dict[str, tuple[float, float]]:
    """Rank the speaker attributes that a model is told, from the most influential.

    Returns:
        For each attribute, a pair: the proportion of the predictions in which it is the most
        relevant attribute, and the proportion in which removing it flips the prediction.
    """
    prompts = [explanation.attributes for explanation in explanations if explanation.attributes]
    names = {name for prompt in prompts for name, _ in prompt}
    top_counts: Counter[str] = Counter()
    flip_counts: Counter[str] = Counter()
    for prompt in prompts:
        top_attribute, _ = prompt[0]
        top_counts[top_attribute] += 1
        flipping_attributes = {name for name, relevance in prompt if relevance < 0}
        flip_counts.update(flipping_attributes)
    ranked = sorted(names, key=lambda name: (-top_counts[name], -flip_counts[name], name))
    return {
        name: (top_counts[name] / len(prompts), flip_counts[name] / len(prompts)) for name in ranked
    }
