"""Runs and builders that are killed, and run folders that are moved."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from lightning import Callback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sociolect
from sociolect.packaged import locate
from sociolect.style.kit import build_kit
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings
from tests.builders import long
from tests.models import fit, results, weights
from tests.ranks import killed_while_saving

UNBROKEN = ("--trainer.max_epochs=3", "--trainer.limit_train_batches=6", "--save_every=2")
ONE, BROKEN = Path("one/version_0"), Path("broken/version_0")


class Stop(Callback):
    """Breaks off in the call of a hook that `at` names and counts."""

    at = None

    def _count(self, hook):
        if Stop.at and Stop.at[0] == hook:
            Stop.at = (hook, Stop.at[1] - 1) if Stop.at[1] > 1 else None
            if not Stop.at:
                raise InterruptedError

    def on_train_batch_start(self, *_):
        self._count("batch")

    def on_validation_start(self, *_):
        self._count("validation")


def assert_as_unbroken(run):
    for name in ("last", "best"):
        torch.testing.assert_close(weights(run, name), weights(ONE, name), atol=0, rtol=0)
    assert results(run, "fit") == results(ONE, "fit")


@pytest.mark.parametrize(
    ("model", "at", "options"),
    [
        ("window", ("batch", 10), []),
        ("window", ("batch", 7), []),  # just after an epoch's validation
        long("window", ("batch", 7), ["--trainer.check_val_every_n_epoch=3"]),
        ("stream", ("validation", 4), []),  # the last, as the first is the sanity check
        long(
            "stream",
            ("batch", 11),
            ["--trainer.val_check_interval=3", "--trainer.accumulate_grad_batches=2"],
        ),
        (
            "generator",
            ("batch", 11),
            ["--trainer.val_check_interval=4", "--data.posts_while_fitting=0"],
        ),
        ("lstm", ("batch", 10), []),
    ],
)
@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_a_broken_run_resumes_exactly_though_moved(cli, refused, monkeypatch, model, at, options):
    options = [*UNBROKEN, *options, "--trainer.callbacks+=tests.test_restarts.Stop"]
    cli(*fit(model, "one", *options))
    monkeypatch.setattr(Stop, "at", at)
    refused(*fit(model, "broken", *options))
    moved = BROKEN.rename("moved")
    assert 0 < torch.load(moved / "checkpoints/last.ckpt")["global_step"] < 18
    cli("fit", "--config", moved, "--ckpt_path=last")
    assert_as_unbroken(moved)


@pytest.mark.slow
@pytest.mark.xdist_group("forks")
def test_a_run_killed_while_it_writes_a_checkpoint_ends_as_an_unbroken_one(cli):
    model, length = "lora", "--trainer.limit_train_batches=6"  # every model has the one writer
    draft = BROKEN / "checkpoints/.last.ckpt.next.draft"
    status = killed_while_saving(3, *fit(model, "broken", length, "--save_every=1"))
    assert status == -signal.SIGKILL and draft.exists()
    cli(*fit(model, "one", length))
    steps = [torch.load(run / "checkpoints/last.ckpt")["global_step"] for run in (BROKEN, ONE)]
    assert steps == [2, 6]
    cli("fit", "--config", BROKEN, "--ckpt_path=last", "--save_every=500")
    assert_as_unbroken(BROKEN)
    assert not draft.exists()


@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_resuming_keeps_a_better_checkpoint_and_says_what_changed(cli, refused):
    corpus = shutil.copytree(locate("sample/chat"), "chat")
    cli(*fit("window", "one", *UNBROKEN, f"--data.corpus={corpus}"))
    best = ONE / "checkpoints/best.ckpt"
    torch.save(torch.load(best) | {"scores": {"val/score": 2.0}}, best)
    before = best.read_bytes()
    resume = ("fit", "--config", ONE, "--ckpt_path=last", "--trainer.max_epochs=4")
    printed = cli(*resume, "--data.batch_size=8").err
    assert "may repeat or miss examples" in printed
    assert best.read_bytes() == before
    with Path("chat/madeup01.cha").open("a") as file:
        file.write("\n")
    assert "has another corpus" in refused(*resume)

    last = ONE / "checkpoints/last.ckpt"
    last.write_bytes(last.read_bytes()[:-100])
    assert "last.ckpt is damaged" in refused(*resume)


def test_a_killed_builder_leaves_the_earlier_folder_and_frees_the_lock(tmp_path):
    kit = tmp_path / "kit"
    build_kit(kit, lambda draft: (draft / "kit.json").write_text("first"), keep=False, setting="")
    killed = (
        "import os, pathlib, sys\nfrom sociolect.outputs import scratch_folder\n"
        "with scratch_folder(pathlib.Path(sys.argv[1])) as scratch:\n"
        "    (scratch / 'kit').mkdir()\n    os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", killed, kit]).returncode == -signal.SIGKILL
    assert (kit / "kit.json").read_text() == "first"
    build_kit(kit, lambda draft: (draft / "kit.json").write_text("next"), keep=False, setting="")
    assert (kit / "kit.json").read_text() == "next" and not list(tmp_path.glob("*.draft"))


def test_a_cache_that_was_killed_halfway_is_built_again(tmp_path, monkeypatch):
    from sociolect.style.cache import cached_pairs
    from sociolect.style.settings import PairSettings

    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path)
    settings = PairSettings("sample/replies.csv")
    earlier = len(cached_pairs(settings, "earlier")[0])
    killed = (
        "import os, datasets\nfrom sociolect.style import cache, settings\n"
        "datasets.arrow_writer.ArrowWriter.finalize = lambda _: os.kill(os.getpid(), 9)\n"
        "cache.cached_pairs(settings.PairSettings('sample/replies.csv'), 'later')"
    )
    environment = os.environ | {"HF_DATASETS_CACHE": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", killed], env=environment).returncode == -9
    assert list(tmp_path.rglob(".later.draft/*/pairs.arrow"))
    assert [len(cached_pairs(settings, key)[0]) for key in ("earlier", "later")] == [earlier] * 2


def test_builders_that_start_together_build_once(tmp_path):
    built = []

    def fill(draft):
        built.append(draft)
        time.sleep(0.2)
        (draft / "kit.json").touch()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: build_kit(tmp_path / "kit", fill, keep=True, setting=""), range(4)))
    assert len(built) == 1 and (tmp_path / "kit/kit.json").exists()


@pytest.mark.parametrize("model", ["window", long("stream")])
@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_a_run_from_gpus_opens_on_a_cpu_without_its_encoder(cli, model):
    encoder = shutil.copytree(locate("sample/encoder"), "encoder")
    cli(
        *fit(
            model,
            "one",
            "--trainer.max_epochs=1",
            "--trainer.log_every_n_steps=2",
            f"--model.encoder={encoder}",
            "--seed_everything=3",
        )
    )
    cli("validate", "--config", ONE)
    expected = results(ONE, "validate")
    (ONE / "metrics.json").unlink()
    shutil.rmtree(encoder)
    run = ONE.rename("moved")
    config = (run / "config.yaml").read_text()
    many = config.replace("accelerator: auto", "accelerator: gpu").replace(
        "devices: 1", "devices: 8"
    )
    assert many.count("gpu") == 1
    (run / "config.yaml").write_text(many)
    cli("validate", "--config", run)
    assert results(run, "validate") == expected
    assert "chance of a switch" in cli("explain", run, "sample/chat/madeup01.cha", "--at=3").out

    facts = json.loads((run / "run.json").read_text())
    assert (facts["seed"], len(facts["data"])) == (3, 32)
    assert facts["versions"]["torch"].split("+")[0] == torch.__version__.split("+")[0]
    events = EventAccumulator(str(run)).Reload()
    assert events.Scalars("speed/examples_per_second")[-1].value > 0
    assert 0.1 < events.Scalars("memory/peak_gb")[-1].value < 100


class SecondFit(Callback):
    """Tries to resume the run that it is part of."""

    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step == 1:
            sociolect.fit(
                trainer.default_root_dir, {"ckpt_path": "last", "trainer.callbacks": None}
            )


@pytest.mark.usefixtures("short_sample")
def test_a_run_that_is_being_trained_is_not_resumed_until_that_ends(cli, refused):
    options = ["--save_every=1", "--trainer.max_steps=3", "--trainer.limit_val_batches=0"]
    error = refused(*fit("window", "one", *options, f"--trainer.callbacks={__name__}.SecondFit"))
    assert error.startswith(f"another fit is at work in {ONE}")
    resume = ("fit", "--config", ONE, "--ckpt_path=last")
    assert "another fit is at work" in refused(*resume)
    cli(*resume, "--trainer.callbacks=null")
    assert torch.load(ONE / "checkpoints/last.ckpt")["global_step"] == 3


@contextmanager
def room_for(size):
    """No file may grow past a size, which fails a write as a full disk does."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    writes_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # or it would be cut short
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        sys.dont_write_bytecode = writes_none


@pytest.mark.parametrize(
    ("size", "command", "path"),
    [
        (1000, "fit --config stream --ckpt_path=last", "stream/config.yaml"),
        (
            60_000,
            "fit --config window --ckpt_path=last --trainer.max_epochs=2",
            "window/checkpoints/",
        ),
        (5000, "test --config stream", "stream/predictions.csv"),
        (5000, "export stream --out=mine", "mine"),
        (5000, "report stream", "stream/report.html"),
        (5000, "corpus sample/chat --words=words.csv", "words.csv"),
        (5000, "styles --config kit --classifiers=[fasttext] --schemes=[2-way] --out=kit", "kit"),
    ],
)
def test_a_full_disk_names_the_file_and_loses_nothing(release, refused, size, command, path):
    Replies(PairSettings("sample/replies.csv"))  # fills the cache
    before = {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}
    with room_for(size):
        error = refused(*command.split())
    assert path in error and "can't be written: File too large" in error
    changed = {file.name for file, content in before.items() if file.read_bytes() != content}
    assert changed <= {"config.yaml", "hparams.yaml", "excerpts.json"}
    assert not list(Path().rglob("*.draft"))
