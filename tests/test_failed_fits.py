"""A model that is no better than the majority class says so, and a study counts it apart."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import sociolect
from sociolect.runs.failed_fits import FAILED_FIT
from sociolect.runs.folder import RunFolder
from sociolect.runs.provenance import Provenance
from sociolect.statistics.chance import accuracy_p_value, agreement_p_value, ranking_p_value
from sociolect.studies.report import StudyResults
from sociolect.studies.settings import read_study
from sociolect.studies.trials import list_trials
from tests.builders import rows
from tests.models import fit

RUN = Path("run/version_0")


def test_accuracy_is_tested_against_the_majority_class():
    labels = ["a"] * 60 + ["b"] * 30 + ["c"] * 10
    predicted = ["a"] * 60 + ["b"] * 9 + ["a"] * 31
    expected = binomtest(69, 100, 0.6, alternative="greater").pvalue
    assert accuracy_p_value(labels, predicted) == pytest.approx(expected)


@pytest.mark.parametrize("p_value", [accuracy_p_value, agreement_p_value, ranking_p_value])
@pytest.mark.parametrize("share", [0.5, 0.1])
def test_noise_and_constants_fail_and_a_signal_passes(p_value, share):
    random = np.random.default_rng(0)
    labels = (random.random(400) < share).astype(int)
    noise = [p_value(labels, random.permutation(labels)) for _ in range(200)]
    assert np.mean(np.array(noise) < 0.05) <= 0.08
    assert min(p_value(labels, np.full(400, constant)) for constant in (0, 1)) > 0.4
    assert p_value(labels, np.where(random.random(400) < 0.03, 1 - labels, labels)) < 0.001
    assert p_value(np.zeros(9, int), np.zeros(9, int)) == 1


def test_a_diverged_model_fails_and_a_balanced_one_below_the_majoritys_accuracy_passes():
    assert ranking_p_value([0, 1, 0, 1], np.full(4, np.nan)) == 1
    labels = [0] * 90 + [1] * 10
    predicted = [0] * 70 + [1] * 30
    assert agreement_p_value(labels, predicted) < 0.05 < accuracy_p_value(labels, predicted)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("window", ["--data.prompt=null"]),
        ("label", ["--model.faithful=false"]),
        ("lstm", []),
    ],
)
@pytest.mark.slow
def test_a_fit_that_learns_nothing_warns_at_its_end_and_in_its_report(
    cli, short_sample, model, options
):
    frozen = (
        "--model.learning_rate=0",
        "--trainer.max_epochs=1",
        "--trainer.limit_train_batches=1",
    )
    assert FAILED_FIT in cli(*fit(model, "run", *frozen, *options)).err
    run = sociolect.open_run(RUN)
    assert FAILED_FIT in run.warnings
    assert FAILED_FIT in run.validate().warnings
    assert "The fit failed" in sociolect.write_report(run).read_text("utf-8")


def test_the_demos_models_have_learnt(demo):
    for name in ("baseline", "prompted", "labels", "generator"):
        assert FAILED_FIT not in sociolect.open_run(demo[0] / name / "version_0").warnings


def study_with_scores(f1_by_level):
    """A finished study in which each run with an F1 of 0 is at chance."""
    Path("recipe.yaml").write_text("data: {}")
    Path("study.yaml").write_text(
        f"recipe: recipe.yaml\nseeds: 5\ngrid: {{size: {list(f1_by_level)}}}\nbaseline: {{size: a}}"
    )
    trials = list_trials(read_study(["study.yaml"], {}, []), Path("out"))
    for trial in trials:
        f1 = f1_by_level[trial.levels["size"]][trial.seed]
        run = RunFolder.create(trial.folder, {"task": "switch"})
        run.config.write_text("data: {}")
        origin = Provenance(None, None, None, [])
        run.record_scores(
            "fit", {"majority_p": 0.001 if f1 else 0.5}, [] if f1 else [FAILED_FIT], origin
        )
        run.record_scores("validate", {}, [], origin)
        run.record_scores("test", {"f1": f1}, [], origin)
    return StudyResults(trials)


def test_a_study_counts_seeds_at_chance_apart(cli):
    results = study_with_scores(
        {"a": [0.5] * 5, "b": [0.6, 0, 0.7, 0.6, 0.7], "c": [0] * 5},
    )
    results.save(Path("tables"))
    assert [(row["runs"], row["test F1"]) for row in rows("tables/scores.csv")] == [
        ("5", "50.0 ± 0.00"),
        ("4, 1 at chance", "65.0 ± 5.00*"),
        ("0, 5 at chance", "0.0 ± 0.00"),
    ]
    untested = rows("tables/scores-statistics.csv")[2]
    assert (untested["runs"], untested["at chance"], untested["p"]) == ("0", "5", "")
    assert 'the worst that of "c"' in results.findings()[2]
    listed = [(row["size"], row["seed"]) for row in rows("tables/at-chance.csv")]
    assert sorted(listed) == [("b", "1"), *(("c", str(seed)) for seed in range(5))]
    assert results.findings()[0] == "15 of 15 runs finished."
    assert results.findings()[1].startswith("6 of 15 runs ended at chance")
    assert results.warnings() == []
