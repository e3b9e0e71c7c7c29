"""Hide the libraries' messages that a user can't act on."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import transformers

_HARMLESS = (
    "LightningCLI's args parameter",  # the arguments are the command line's, rewritten
    r".*isinstance\(treespec, LeafSpec\)",  # between Lightning and torch
    r"\s*(``instantiate_classes`` was deprecated|By default only one Jsonargparse)",  # in Lightning
    "The number of training batches .* is smaller than the logging interval",  # a small corpus
    "Precision .* is not supported by the model summary",  # only its estimate of the size is off
    "You're resuming from a checkpoint that ended before",  # RunCheckpoints restores the order
    "`gradient_checkpointing_enable` is deprecated",  # its successor isn't in every transformers 5
)
_CHATTER = ("Tip:", "TPU available", "Restoring states from", "to estimate number of stepping")


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Silence those warnings, Lightning's adverts, and transformers' report of unused weights."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logger = logging.getLogger("lightning.pytorch.utilities.rank_zero")
    logger.addFilter(_is_useful)
    with warnings.catch_warnings():
        for message in _HARMLESS:
            warnings.filterwarnings("ignore", message)
        yield


@contextmanager
def no_hardware_report() -> Iterator[None]:
    """Hide what each new trainer says about the hardware. Warnings still show."""
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _is_useful(record: logging.LogRecord) -> bool:
    return not any(text in record.getMessage() for text in _CHATTER)
