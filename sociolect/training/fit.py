"""Train a model from a recipe, and store it in a run folder."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack

import torch
from lightning import Callback

from callbacks.boards import ExampleInput
from callbacks.checkpoints import RunCheckpoints, validation_scores
from callbacks.progress import Throughput
from datamodules import ShardedData, SwitchData
from sociolect.codeswitch.explain.excerpts import choose_excerpts, write_excerpts
from sociolect.corpora.tables import write_table
from sociolect.folders import create_numbered_folder, locked, temporary_folder
from sociolect.messages import quiet_libraries, show_sociolect_logs
from sociolect.runs.failed_fits import FAILED_FIT, failed_to_beat_majority
from sociolect.runs.folder import RunFolder
from sociolect.runs.provenance import Provenance
from sociolect.runs.recipes import Layer, as_options
from sociolect.runs.saved import SavedModel
from sociolect.training.job import Job, scores_by_name
from sociolect.training.optimizers import CycleLengthCheck
from sociolect.training.run import Run
from sociolect.training.settings import TrainerSettings
from sociolect.training.slurm import find_requeued_run, slurm_job_facts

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


@show_sociolect_logs()
@quiet_libraries()
def train(settings: TrainerSettings) -> Run:
    """Train a model with parsed settings, and return its run.

    A fit that resumes a run's checkpoint continues in that run's folder. So does a fit that Slurm
    has requeued, although it repeats the original command.
    """
    slurm_facts = slurm_job_facts(settings.as_yaml)
    requeued_run = find_requeued_run(settings.root, slurm_facts)
    if requeued_run and requeued_run.last_checkpoint.exists():
        settings.resume(requeued_run)
    job = Job(settings)
    run = None
    if not job.is_dev_run:
        run = requeued_run or _resumed_run(settings)
        if requeued_run:
            log.info(f"This job was requeued, so it continues in {requeued_run.folder}.")

    with ExitStack() as stack:
        if run and job.is_first_process:
            stack.enter_context(_lock_for_fit(run))
        job.prepare()
        if job.is_first_process:
            if not run:
                run = _create_run(job, slurm_facts)
                stack.enter_context(_lock_for_fit(run))
            _write_settings_and_split(job, run)
        elif not run:
            run = RunFolder(settings.root)  # a placeholder, until the first process broadcasts

        checkpoints = RunCheckpoints(
            run.best_checkpoint, run.last_checkpoint, settings.values.save_every, job.fingerprint
        )
        callbacks: list[Callback] = [Throughput(), ExampleInput(), CycleLengthCheck()]
        if job.keeps_checkpoints:
            callbacks.append(checkpoints)
        trainer = job.run(run.folder, run.folder, callbacks)

        # Without checkpoints, the model that the fit leaves is its last.
        scores = scores_by_name(checkpoints.scores or validation_scores(trainer))
        if failed_to_beat_majority(scores) and not job.is_dev_run:
            log.warning(FAILED_FIT)
            job.warnings.append(FAILED_FIT)
        if job.is_first_process and job.keeps_checkpoints and run.last_checkpoint.exists():
            if not checkpoints.scores:
                log.warning("Training ended before any validation, so best.ckpt is the last state.")
            _record_fit_scores(job, run, scores)
        run = RunFolder(trainer.strategy.broadcast(run.folder))
    return Run(SavedModel(run.best_checkpoint, run))


def _resumed_run(settings: TrainerSettings) -> RunFolder | None:
    """Return the run whose folder a resumed fit continues in.

    Returns None if no run is resumed, or if the settings name another root for a new folder.
    """
    if settings.saved and settings.saved.run and not settings.has_another_root():
        return settings.saved.run
    return None


def _create_run(job: Job, slurm_facts: Mapping[str, str]) -> RunFolder:
    """Create the folder of a new fit. That of a `fast_dev_run` is temporary."""
    facts = {"task": job.task.name, "seed": torch.initial_seed(), "data": job.fingerprint}
    root = (
        create_numbered_folder(temporary_folder(), "trial") if job.is_dev_run else job.settings.root
    )
    return RunFolder.create(root, {**facts, **slurm_facts})


def _lock_for_fit(run: RunFolder) -> AbstractContextManager[None]:
    """Lock a run folder against other fits, or raise an error if one already holds it."""
    refusal = f"another fit is at work in {run.folder}. Let it end, or stop it, and then resume."
    return locked(run.folder / ".fit.lock", refusal)


def _write_settings_and_split(job: Job, run: RunFolder) -> None:
    """Write a run's settings and data split, and the conversation excerpts for its report.

    All of these are known before training. Only a code-switch model has excerpts.
    """
    run.record_current_weights()
    job.settings.save(run.config, run)
    if isinstance(job.data, ShardedData):
        split_columns = job.data.split_table()
        if split_columns:
            rows = zip(*split_columns.values(), strict=True)
            write_table(run.folder / "split.csv", list(split_columns), rows)
    if isinstance(job.data, SwitchData):
        write_excerpts(run.excerpts, choose_excerpts(job.data.task))


def _record_fit_scores(job: Job, run: RunFolder, scores: Mapping[str, float]) -> None:
    """Store a fit's best validation scores, and archive any scores of the weights it replaced."""
    provenance = Provenance.from_checkpoint(
        run.best_checkpoint, run.folder, in_run=True, data=job.fingerprint, changes=[]
    )
    run.record_scores("fit", scores, job.warnings, provenance)
    stale_commands = run.stale_commands()
    if stale_commands:
        archive = run.archive_scores(stale_commands)
        log.warning(
            f"The scores of {' and '.join(stale_commands)} were of the earlier weights, and are "
            f"now in {archive}. Score the run again."
        )
