"""Build a style kit from a recipe. Its TextCNN and LSTM are trained just as `fit` trains them."""

import logging
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment

from datamodules import StyleDocuments
from lightning_modules import StyleClassifier
from sociolect.errors import SociolectError
from sociolect.messages import quiet_libraries, show_sociolect_logs, suppress_logs_up_to
from sociolect.runs.recipes import (
    BriefParser,
    Layer,
    as_options,
    find_config,
    is_path_option,
    read_recipe,
    shorten_config_errors,
)
from sociolect.style.analysis import analyse
from sociolect.style.classifiers import Tuned
from sociolect.style.classifiers.neural import NETWORKS, NetworkName, NeuralClassifier
from sociolect.style.documents import ReplySample
from sociolect.style.kit import build_kit, write_kit
from sociolect.style.report import StyleAnalysis, save_tables
from sociolect.style.settings import StyleSettings
from sociolect.style.tuning import TUNERS

# A network trains on about this many documents at most, within these limits on its epochs.
_DOCUMENT_BUDGET = 16_000
_MIN_EPOCHS = 3
_MAX_EPOCHS = 30


class _TrainedNetwork(NamedTuple):
    """A trained style classifier, and its validation F1 after each epoch."""

    classifier: NeuralClassifier
    validation_f1: list[float]


class _ValidationF1Recorder(Callback):
    """Collects the F1 of each validation."""

    def __init__(self) -> None:
        self.scores: list[float] = []

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.scores.append(float(trainer.callback_metrics["val/f1"]))


def analyse_styles(recipe: Layer, *overrides: Layer) -> StyleAnalysis:
    """Train the style classifiers, find pivot words, and test whether the listener matters.

    A style is a category of who speaks to whom, such as woman to man. Pivot words are those that a
    classifier relies on to recognise a style. The results and the classifiers are written to a
    folder, called a kit.

    Args:
        recipe: A style recipe's file, or its settings.
        overrides: More files, or settings by their dotted keys, as `{"classifiers": ["bow"]}`.
            `out` names the kit's folder, which is `runs/kits/<recipe>` by default.

    Raises:
        SociolectError: If a setting or the corpus is wrong.

    Example:
        >>> kit = sociolect.analyse_styles("configs/style/sample.yaml", {"out": "runs/kits/mine"})
        >>> print(kit.finding)
        Replies differ by the listener's gender among women (p = ...
    """
    return build_style_kit(as_options(recipe, *overrides))


@show_sociolect_logs()
def build_style_kit(options: Sequence[str]) -> StyleAnalysis:
    """Run the style analysis that some config files and `--key=value` options define.

    It writes a style kit: a folder with the results and the trained style classifiers.
    """
    files = {option: find_config(option) for option in options if is_path_option(option)}
    for file in files.values():
        if "model" in read_recipe(file):
            raise SociolectError(f"{file} has a model, so it is a recipe for fit, not for styles.")
    parser = _make_parser()
    values = parser.merge([str(files.get(option, option)) for option in options])
    with shorten_config_errors():
        objects = parser.instantiate(values)
    settings = StyleSettings(**{field.name: objects[field.name] for field in fields(StyleSettings)})
    recipe_name = next((file.stem for file in files.values()), "default")
    out = Path(values.pop("out") or f"runs/kits/{recipe_name}").expanduser()
    tuners = TUNERS | {network: partial(tune_network, network) for network in NETWORKS}

    def write_contents(draft: Path) -> None:
        analysis = analyse(settings, tuners)
        save_tables(write_kit(analysis, draft))
        (draft / "config.yaml").write_text(parser.dump(values), encoding="utf-8")

    build_kit(out, write_contents, keep=False, setting="--out")
    return StyleAnalysis(out)


def _make_parser() -> BriefParser:
    """Build the parser of the `styles` command's options and recipes."""
    parser = BriefParser(
        prog="sociolect styles",
        description="Find how the listener changes a reply, and write a style kit.",
        parser_mode="omegaconf+",
    )
    parser.add_argument("-c", "--config", action="config", help="recipes; later ones override")
    parser.add_argument("--out", type=str | None, help="the kit's folder: runs/kits/RECIPE")
    parser.add_class_arguments(StyleSettings)
    return parser


def tune_network(network: NetworkName, train: ReplySample) -> Tuned:
    """Tune a neural style classifier's number of epochs, and return it retrained on all of `train`.

    The number is chosen by F1 on a held-out tenth. Of equally good epochs, the latest is chosen.
    """
    documents_per_epoch = int(train.documents_per_style.min()) * len(
        train.documents_per_style
    )  # the styles are balanced
    epochs = min(max(_DOCUMENT_BUDGET // documents_per_epoch, _MIN_EPOCHS), _MAX_EPOCHS)
    parts = train.split_for_tuning()
    if parts:
        tuning_train, tuning_val = parts
        tuning_run = _train_network(network, {"train": tuning_train, "val": tuning_val}, epochs)
        _, epochs = max((f1, epoch) for epoch, f1 in enumerate(tuning_run.validation_f1, start=1))
    final_run = _train_network(network, {"train": train}, epochs)
    return Tuned(final_run.classifier, {"epochs": epochs})


@quiet_libraries()
def _train_network(
    network: NetworkName, samples: dict[str, ReplySample], epochs: int
) -> _TrainedNetwork:
    """Train a style classifier on one device, and return it with its validation F1 by epoch.

    `samples` has the training replies under `train`, and optionally validation replies under `val`.
    """
    train = samples["train"]
    data = StyleDocuments(train.scheme.kind, **vars(train.replies.settings))
    data.samples = samples
    data.styles = train.scheme.styles
    torch.manual_seed(train.replies.settings.seed)
    model = StyleClassifier(network)
    recorder = _ValidationF1Recorder()
    with suppress_logs_up_to(logging.INFO):
        trainer = Trainer(
            max_epochs=epochs,
            devices=1,
            limit_val_batches=1.0 if "val" in samples else 0,
            callbacks=[recorder],
            plugins=[LightningEnvironment()],  # under Slurm too, this is one process
            logger=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=False,
            num_sanity_val_steps=0,
        )
        trainer.fit(model, datamodule=data)
    return _TrainedNetwork(model.classifier.cpu(), recorder.scores)
