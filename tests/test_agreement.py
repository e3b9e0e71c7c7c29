import json
import shutil
from itertools import combinations, product
from random import Random
from statistics import fmean

import numpy as np
import pytest

from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.codeswitch.evaluation.predictions import PhraseRecords, Prediction
from sociolect.prediction.agreement import (
    ExplainedPrediction,
    Influence,
    agreement,
    agreement_by_set_size,
    agreement_test,
    examples_helped_by_prompts,
    rank_attributes,
    summarise_influences,
)
from sociolect.prediction.windows import Windows
from tests.builders import LANGUAGES, conversation
from tests.models import apart, assert_same, results
from tests.ranks import on_two_processes


def explained(starts=(), right=True, candidates=20, attributes=()):
    influences = [Influence((1, start), "same", 0) for start in starts]
    return ExplainedPrediction(False, right, influences, candidates, list(attributes))


def test_a_worked_case():
    models = ["abc", "ab", "ad", ""]
    assert agreement(models, 1) == pytest.approx((3 + 2 + 1 + 1) / 4 / 4)
    assert agreement(models, 2) == pytest.approx((2 + 1 + 1 + 1) / 4 / 4)
    assert agreement(models, 3) == 1 / 4
    assert agreement(["ab", "c"], 3) is None
    assert agreement(["abcdefghij", "abcdefghij", "klmnopqrst"], 1) == pytest.approx(2 / 3)


def test_identical_models_agree_wholly_and_examples_without_a_group_are_counted():
    model = {size: explained(range(size)) for size in range(6)}
    for size, found in enumerate(agreement_by_set_size([model] * 4, list(model)).values(), start=1):
        assert (found["mean"], found["deviation"], found["left out"]) == (1, 0, size)
        assert found["chance"] < 0.5


def test_random_models_are_at_the_chance_level():
    random = Random(1)
    models = [
        {n: explained(random.sample(range(20), random.randint(3, 10))) for n in range(150)}
        for _ in range(10)
    ]
    for found in agreement_by_set_size(models, range(150)).values():
        assert found["mean"] == pytest.approx(found["chance"], abs=0.015)


def test_the_chance_level_equals_an_enumeration():
    models = [{0: explained(range(size), candidates=5)} for size in (2, 3)]
    every = product(combinations(range(5), 2), combinations(range(5), 3))
    expected = fmean(5 / len({*one, *other}) / 2 for one, other in every)
    assert agreement_by_set_size(models, [0])["singles"]["chance"] == pytest.approx(
        expected, abs=0.01
    )


def test_contested_examples_need_both_majorities():
    def models(*marks):
        return [{n: explained(right=m == "+") for n, m in enumerate(own)} for own in marks]

    assert examples_helped_by_prompts(models("++-+", "++++", "-+-+"), models("-+--", "---")) == [0]


def test_attributes_are_ranked_by_how_often_they_matter_most():
    prompts = [[("prefers", -0.4), ("age", -0.1)], [("prefers", 0.3), ("age", 0.1)], [("age", 0.2)]]
    ranked = rank_attributes([explained(attributes=prompt) for prompt in [*prompts, []]])
    assert list(ranked.items()) == [("prefers", (2 / 3, 1 / 3)), ("age", (1 / 3, 1 / 3))]


def test_a_phrases_language_and_distance():
    talk = conversation("A: uno/s dos/s", "B: ok/?", "A: a b/s", "B: c d e f g h")
    window = Windows({"talk": talk}, 3, None)[boundaries(talk, LANGUAGES)[-1]]
    scored = [(phrase, -0.1) for phrase in window.dialogue.phrases]
    found = ExplainedPrediction.of(
        PhraseRecords({"talk": talk}, LANGUAGES)(Prediction(window, 0, False, scored))
    )
    assert [influence[1:] for influence in found.influences] == [
        ("other", 9),
        ("unclear", 8),
        ("mixed", 6),
        ("same", 1),
        ("same", 0),
    ]
    assert (summarise_influences([found])["same"], summarise_influences([found])["distance"]) == (
        0.4,
        6,
    )


@pytest.mark.long
def test_the_callback_logs_the_same_on_two_processes(cli, refused, demo, tmp_path):
    run = shutil.copytree(demo[0] / "prompted/version_0", tmp_path / "run")
    validate = ["validate", "--config", run, "--data.context=2"]
    cli(*validate, "--trainer.callbacks=callbacks.SwitchWriter")
    records = list(
        map(json.loads, (apart(run) / "validate/phrases.jsonl").read_text("utf-8").splitlines())
    )

    def scores(earlier, command=cli, *options):
        (tmp_path / "earlier.jsonl").write_text("\n".join(map(json.dumps, earlier)))
        callback = "--trainer.callbacks=callbacks.PhraseAgreement"
        printed = command(
            *validate, callback, "--trainer.callbacks.files=[earlier.jsonl]", *options
        )
        return results(apart(run), "validate") if command is not refused else printed

    alone = scores(records)
    assert alone[0]["agreement_singles"] == 1 > alone[0]["agreement_singles_chance"]
    assert_same(
        scores(records, on_two_processes, "--config", "configs/trainer/ddp-cpu.yaml"), alone
    )
    assert scores([record | {"phrases": []} for record in records])[0]["agreement_singles"] == 0.5
    assert "earlier.jsonl, line 1: not a line" in scores([{"conversation": "a"}], refused)


@pytest.mark.parametrize("size", [1, 2])
def test_the_sides_differ_only_if_their_models_do_whatever_their_numbers(size):
    def model(random, spread):
        """Each has its own number of phrases, and all prefer the first ones."""
        count, weights = random.integers(2, 6), 1 / np.arange(1, 21) ** (1 / spread)
        drawn = (random.choice(20, count, False, weights / weights.sum()) for _ in range(8))
        influences = ([Influence((1, n), "same", 0) for n in own.tolist()] for own in drawn)
        return {
            ("c", n, 1): ExplainedPrediction(True, True, own, 20, [])
            for n, own in enumerate(influences)
        }

    def test(seed, spread):
        random = np.random.default_rng(seed)
        sides = [model(random, spread) for _ in range(12)], [model(random, 1) for _ in range(4)]
        return agreement_test(*sides, size)

    assert np.mean([test(seed, 1)[1] < 0.05 for seed in range(40)]) <= 0.1
    lead, p = test(0, 0.25)
    assert lead > 0 and p < 0.05
