"""Train a recipe into a run folder."""

import logging
from contextlib import AbstractContextManager, ExitStack

import torch
from lightning import Callback

from callbacks.boards import ExampleInput
from callbacks.checkpoints import RunCheckpoints, validation_scores
from callbacks.progress import Throughput
from datamodules import ShardedData, SwitchData
from sociolect.codeswitch.explain.excerpts import choose_excerpts, write_excerpts
from sociolect.corpora.tables import write_table
from sociolect.folders import locked, next_folder, temporary_folder
from sociolect.messages import own_messages, quiet_libraries
from sociolect.runs.failed_fits import FAILED_FIT, has_failed
from sociolect.runs.folder import RunFolder
from sociolect.runs.provenance import Provenance
from sociolect.runs.recipes import Layer, as_options
from sociolect.runs.saved import Saved
from sociolect.training.cluster import job_facts, requeued_run
from sociolect.training.job import Job, scores_by_name
from sociolect.training.optimizers import CycleLengthCheck
from sociolect.training.run import Run
from sociolect.training.settings import TrainerSettings

log = logging.getLogger(__name__)


def fit(recipe: Layer, *overrides: Layer) -> Run:
    """Train a model into a new run folder, or resume a run.

    Args:
        recipe: A config file, or settings. To resume, give a run and `{"ckpt_path": "last"}`.
            To start a new run from another's weights, add `{"init_from": run}`.
        overrides: More files, or settings by their dotted keys, as `{"trainer.max_steps": 5}`.
            Later ones win. A corpus or a speaker table may be a DataFrame, a Dataset or a Corpus.

    Raises:
        SociolectError: If a setting or the corpus is wrong. No folder is left behind.

    Example:
        >>> mine = {"data.corpus": corpus, "data.split": None}
        >>> run = sociolect.fit("configs/codeswitch/trees.yaml", mine)
        >>> run
        <Run of a switch model: runs/trees/version_0>
    """
    return train(TrainerSettings("fit", as_options(recipe, *overrides)))


@own_messages()
@quiet_libraries()
def train(settings: TrainerSettings) -> Run:
    """Carry out a fit's settings. One that resumes a run's checkpoint goes on in its folder.

    So does one that Slurm has requeued, which runs the same command again.
    """
    on_slurm = job_facts(settings.text)
    requeued = requeued_run(settings.root, on_slurm)
    if requeued and requeued.last.exists():
        settings.resume(requeued)
    job = Job(settings)
    run = None if job.trial else requeued or _resumed_run(settings)
    if run and requeued:
        log.info(f"This job was requeued, so it goes on in {run.folder}.")
    with ExitStack() as held:
        if run and job.first:
            held.enter_context(_one_fit_at_a_time(run))
        job.prepare()
        if not run and job.first:
            facts = {"task": job.task.name, "seed": torch.initial_seed(), "data": job.fingerprint}
            root = next_folder(temporary_folder(), "trial") if job.trial else settings.root
            run = RunFolder.create(root, facts | on_slurm)
            held.enter_context(_one_fit_at_a_time(run))
        run = run or RunFolder(settings.root)
        if job.first:
            _describe(job, run)

        every = settings.values.save_every
        checkpoints = RunCheckpoints(run.best, run.last, every, job.fingerprint)
        callbacks: list[Callback] = [Throughput(), ExampleInput(), CycleLengthCheck()]
        if job.keeps_checkpoints:
            callbacks.append(checkpoints)
        trainer = job.run(run.folder, run.folder, callbacks)
        # Without checkpoints, the model that the fit leaves is its last.
        scores = scores_by_name(checkpoints.scores or validation_scores(trainer))
        if has_failed(scores) and not job.trial:
            log.warning(FAILED_FIT)
            job.warnings.append(FAILED_FIT)
        if job.first and job.keeps_checkpoints and run.last.exists():
            if not checkpoints.scores:
                log.warning("Training ended before any validation, so best.ckpt is the last state.")
            origin = Provenance.of(run.best, run.folder, True, job.fingerprint, [])
            run.record("fit", scores, job.warnings, origin)
            if stale := run.out_of_date():
                log.warning(
                    f"The scores of {' and '.join(stale)} were of the earlier weights, and are "
                    f"now in {run.retire(stale)}. Score the run again."
                )
        run = RunFolder(trainer.strategy.broadcast(run.folder))
    return Run(Saved(run.best, run))


def _resumed_run(settings: TrainerSettings) -> RunFolder | None:
    """The run that goes on in its own folder. Under another root, it goes on in a new one."""
    run = settings.saved and settings.saved.run
    return run if run and not settings.has_another_root() else None


def _one_fit_at_a_time(run: RunFolder) -> AbstractContextManager[None]:
    refusal = f"another fit is at work in {run.folder}. Let it end, or stop it, and then resume."
    return locked(run.folder / ".fit.lock", refusal)


def _describe(job: Job, run: RunFolder) -> None:
    """Write the settings, the split, and the talk that a report shows."""
    run.pin_scores()
    job.settings.save(run.config, run)
    if isinstance(job.data, ShardedData) and (split := job.data.split_table()):
        write_table(run.folder / "split.csv", list(split), zip(*split.values(), strict=True))
    if isinstance(job.data, SwitchData):
        write_excerpts(run.excerpts, choose_excerpts(job.data.task))
