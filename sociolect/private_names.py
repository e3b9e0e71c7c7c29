"""Every use of a name that a library keeps private.

`tests/test_private_names.py` has a test for each, which fails when the library changes it.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from lightning import LightningModule, Trainer
    from lightning.pytorch.strategies import DDPStrategy
    from numpy.typing import NDArray
    from sklearn.ensemble import HistGradientBoostingClassifier


def attached_trainer(module: "LightningModule") -> "Trainer | None":
    """Return a module's trainer, or None where the public property would raise an error."""
    return module._trainer


def validation_is_next(trainer: "Trainer") -> bool:
    """Return whether a validation follows the training batch that has just ended."""
    loop = trainer.fit_loop
    assert loop._data_fetcher is not None
    return loop.epoch_loop._should_check_val_fx(loop._data_fetcher)


def relaunches_program(strategy: "DDPStrategy") -> bool:
    """Return whether DDP starts its processes by rerunning the program, not by fork or spawn."""
    return strategy._start_method == "popen"


def model_file(model: str, name: str, revision: str | None = None) -> str | None:
    """Return the local path of the file `name` of a Hugging Face model, or None if it has none.

    `model` is a name on the Hub, or a folder.
    """
    from transformers.utils.hub import cached_file

    return cached_file(model, name, revision=revision, _raise_exceptions_for_missing_entries=False)


def boosted_tree_nodes(
    model: "HistGradientBoostingClassifier",
) -> tuple[float, list["NDArray[np.void]"]]:
    """Return a fitted binary classifier's initial log odds, and each tree's array of nodes."""
    initial_log_odds = float(model._baseline_prediction.item())
    return initial_log_odds, [tree.nodes for (tree,) in model._predictors]
