import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from sklearn.metrics import accuracy_score, f1_score

from sociolect.commands import main
from sociolect.packaged import locate
from sociolect.runs.folder import RunFolder
from sociolect.runs.provenance import Provenance
from sociolect.studies.comparison import compare_study_tables
from sociolect.studies.launch import worker_environments
from sociolect.studies.report import StudyResults
from sociolect.studies.settings import read_study
from sociolect.studies.trials import list_trials, open_study
from tests.browser import opened
from tests.builders import rows
from tests.models import PROGRAM, weights

SIZES = {
    "prompts": 160,
    "prompts-laptop": 24,
    "attributes": 140,
    "attributes-laptop": 21,
    "attributes-siarad": 180,
    "attributes-siarad-laptop": 27,
    "styles": 9,
    "styles-laptop": 3,
    "quick": 6,
    "questionnaire": 10,
    "faithful": 6,
    "sample": 4,
}
STUDY = """
title: A <b>study</b>
recipe: configs/codeswitch/sample.yaml --trainer.callbacks=callbacks.SwitchWriter
grid:
  prompt:
    none: --data.prompt=null
    "=1+1 <script> 5%": --data.prompt=list
extra: [--trainer.max_epochs=3, --save_every=5]
seeds: 2
baseline: {prompt: none}
agreement: {}
"""


def test_every_shipped_study_is_listed():
    assert {path.stem for path in locate("configs/studies").iterdir()} == {*SIZES, "slurm"}


@pytest.mark.parametrize(("name", "size"), SIZES.items())
@pytest.mark.slow
def test_a_shipped_study_lists_its_runs_and_its_last_has_valid_settings(cli, capsys, name, size):
    file = f"configs/studies/{name}.yaml"
    assert cli("study", "--config", file, "--dry-run").out.count("(not started): fit") == size
    assert not Path("runs").exists()
    with pytest.raises(SystemExit) as stop:
        last = list_trials(read_study([file], {}, []), Path("out"))[-1]
        main(["fit", *last.arguments, "--print_config"])
    assert stop.value.code == 0 and "class_path: datamodules" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("seed: 3", "seed"),
        ("seeds: many", "wrong shape"),
        ("seeds: 99999999999", "may have 1 to 10,000"),
        ("baseline: {prompt: nil}", 'no level "nil"'),
        ("grid: {size: []}", "the grid has 0 runs"),
        ("grid: {size: 3}", "wrong shape"),
        ("grid: {size: {a b: [], A-B: []}}", "other letters"),
        ("recipe: configs/codeswitch/quik.yaml", "no such config file"),
        ("recipe: --data.context=1", "has no recipe"),
        ("tables: {t: {scores: [f1]}}", "as test/f1"),
        ("tables: {../t: {scores: [test/f1]}}", "plain file name"),
        ("tables: {t: {scores: [test/f1], by: [size]}}", 'no factor is "size"'),
        ("extra: --data.folds=3", "can't have agreement"),
        ("extends: change.yaml", "extends itself"),
    ],
)
def test_a_bad_study_is_refused_before_any_run(refused, change, message):
    Path("study.yaml").write_text(STUDY)
    Path("change.yaml").write_text(change)
    assert message in refused("study", "--config", "study.yaml", "change.yaml")
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("task", "shares", "others"),
    [
        ("switch", "f1 every_average_precision lil_direction", "lil_advantage mae brier acc"),
        ("generator", "counterfactual_acc pwr_of_ff", "style_gain dist_1 f1 human_mae"),
        (None, "", "mae f1 accuracy score"),
    ],
)
def test_only_our_own_shares_are_shown_in_percent(cli, task, shares, others):
    """A user's score stays as she logged it, even under a name that another task has."""
    Path("x.yaml").write_text("data: {}")
    keys = [f"test/{key}" for key in f"{shares} {others}".split()]
    Path("study.yaml").write_text(f"recipe: x.yaml\nseeds: 1\ntables: {{t: {{scores: {keys}}}}}")
    (trial,) = list_trials(read_study(["study.yaml"], {}, []), Path("out"))
    run = RunFolder.create(trial.folder, {"task": task})
    run.config.write_text("data: {}")
    origin = Provenance(None, None, None, [])
    for command in ("fit", "validate", "test"):
        run.record_scores(command, dict.fromkeys(f"{shares} {others}".split(), 0.5), [], origin)
    (row,) = compare_study_tables([trial])[0].rows
    shown = {key.removeprefix("test/"): own.mean for key, own in row.samples.items()}
    assert shown == dict.fromkeys(shares.split(), 50) | dict.fromkeys(others.split(), 0.5)


def test_each_device_gets_one_run_and_its_share_of_the_cores():
    def shares(*given):
        return [tuple(place.values()) for place in worker_environments(*given)]

    assert shares(None, ["2", "5"], 16) == [("2", "8"), ("5", "8")]
    assert shares(None, [], 4) == [("", "4")]
    assert shares(3, ["0", "1"], 2) == [("0", "1"), ("1", "1"), ("0", "1")]


@pytest.mark.slow
@pytest.mark.long
def test_a_study_is_interrupted_resumed_compared_and_reported(cli, refused):
    Path("study.yaml").write_text(STUDY)
    study, out = ("study", "--config", "study.yaml"), Path("runs/studies/study")
    first, second, *_ = list_trials(read_study(["study.yaml"], {}, []), out)
    with subprocess.Popen([*PROGRAM, *study], stderr=subprocess.PIPE, text=True) as process:
        while not second.run:
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == (
            "error: interrupted. Run the same command to go on.\n"
        )
    assert (first.next_step(), second.state) == (None, "unfinished")
    assert "fit" not in second.run.metrics()
    written = first.run.last_checkpoint.stat().st_mtime_ns

    printed = cli(*study).out
    assert "3 of them to do" in printed and "4 of 4 runs finished" in printed
    assert "With so few seeds, none could be" in printed
    assert str(StudyResults(open_study(out)).summary()) in printed
    assert first.run.last_checkpoint.stat().st_mtime_ns == written
    assert [path.name for path in second.folder.glob("version_*")] == ["version_0"]
    cli("fit", "--config", *second.arguments, "--trainer.default_root_dir=unbroken")
    torch.testing.assert_close(weights(second.run.folder), weights(Path("unbroken/version_0")))

    f1 = [json.loads(p.read_text())["test"]["f1"] for p in out.glob("runs/*none/*/*/metrics.json")]
    row = next(r for r in rows(out / "tables/scores-statistics.csv") if r["score"] == "test/f1")
    expected = [50 * sum(f1), 50 * abs(f1[0] - f1[1])]
    assert [float(row["mean"]), float(row["deviation"])] == pytest.approx(expected)
    assert len(rows(out / "tables/agreement.csv")) == 6
    labels = [row["label"] == "1" for row in rows(first.run.folder / "predictions.csv")]
    guessed = [
        f1_score(labels, [True] * len(labels)),
        accuracy_score(labels, [False] * len(labels)),
    ]
    shown = rows(out / "tables/guesses.csv")[1]
    assert [
        float(shown[k]) / 100 for k in ("F1 of always", "accuracy of never a switch")
    ] == pytest.approx(guessed)
    assert rows(out / "tables/scores.csv")[1]["prompt"] == "'=1+1 <script> 5%"
    assert "started with other settings" in refused(*study, "--data.context=2")

    cli("report", out.rename("moved"))
    with opened(Path("moved/report.html")) as page:
        assert page.inner_text("h1") == "A <b>study</b>"
        assert page.get_by_text("Models that share a group").is_visible()
        runs = page.locator("section", has=page.locator("h2", has_text="Runs"))
        runs.get_by_role("searchbox").fill("<script>")
        assert runs.locator("tbody tr:visible").count() == 2


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Stand-ins for SLURM's programs, which run an array's two tasks in turn."""
    scripts = {
        "sbatch": 'cp "$1" submitted.sh\n'
        "for n in 0 1; do SLURM_JOB_ID=7$n SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=$n "
        "SLURM_NTASKS=1 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NODEID=0 "
        "bash submitted.sh; done &>log &\n"
        "echo Submitted batch job 7",
        "srun": f'while [ "$1" != "{sys.executable}" ]; do shift; done; exec "$@"',
        "sacct": "echo 'JobID|State|NodeList'",
    }
    (tmp_path / "bin").mkdir()
    for name, script in scripts.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


def test_on_slurm_a_suspended_job_is_waited_for_and_a_killed_one_is_not(
    refused, cluster, monkeypatch
):
    """Neither job ever writes a result, and the cluster has no accounting."""
    Path("bin/sbatch").write_text('#!/bin/bash\ncp "$1" submitted.sh; echo Submitted batch job 7')
    Path("bin/squeue").write_text(
        "#!/bin/bash\necho >> asked; echo 7_1 CANCELLED\n"
        "case $(wc -l < asked) in 1) ;; 2) exit 1 ;; [3-6]) echo 7_0 SUSPENDED ;; esac"
    )
    Path("bin/squeue").chmod(0o755)
    monkeypatch.setattr("sociolect.studies.launch.sleep", lambda _: None)
    files = ("configs/studies/sample.yaml", "configs/studies/slurm.yaml")
    assert "2 of 2 runs failed" in refused("study", "--config", *files, "--seeds=1")
    assert Path("asked").read_text().count("\n") == 8
    for script in (Path("submitted.sh"), locate("configs/trainer/fit.sbatch")):
        assert re.search("export SRUN_CPUS_PER_TASK=.*\nsrun ", script.read_text(), re.DOTALL)


@pytest.mark.long
def test_on_slurm_a_failed_run_stops_no_other_and_shows(refused, cluster, demo):
    Path("study.yaml").write_text(
        "extends: configs/studies/styles.yaml\n"
        "grid: {scheme: {2-way: --data.batch_size=0, 4-way: []}}\n"
        "recipe: configs/generator/sample.yaml --trainer.max_steps=2 --data.max_scored=90\n"
        "keep_checkpoints: false\n"
    )
    options = ["--seeds=1", "--out=out", f"--data.kit={demo[0] / 'styles'}"]
    error = refused("study", "--config", "study.yaml", "configs/studies/slurm.yaml", *options)
    assert "1 of 2 runs failed" in error and not list(Path("out").rglob("*.ckpt"))
    assert "#SBATCH --gpus-per-node=1" in Path("submitted.sh").read_text()
    assert [row["runs"] for row in rows("out/tables/table-4.csv")] == ["0, 1 failed", "1"]
    assert "data.batch_size is 0" in rows("out/tables/runs.csv")[0]["reason"]
    crossed = {row["style"]: row for row in rows("out/tables/table-5.csv")}
    assert list(crossed) == ["ff", "mf", "fm", "mm"]
    assert crossed["ff"]["paper's test PWR of female"] == "66.97"
    (stored,) = (json.loads(p.read_text()) for p in Path("out").glob("runs/*/*/*/by_style.json"))
    for style, recalls in zip(crossed.values(), stored["model"]["cross_pwr"], strict=True):
        shown = [float(style[f"test PWR of {code}"]) for code in stored["pivots_of"]]
        assert shown == pytest.approx([100 * recall for recall in recalls], abs=0.051)
