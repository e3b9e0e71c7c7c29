"""Show sociolect's own messages, and hide the libraries' that a user can't act on."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sociolect.errors import printable

PACKAGES = ("sociolect", "datamodules", "lightning_modules", "callbacks")
_HARMLESS = (
    r".*isinstance\(treespec, LeafSpec\)",  # between Lightning and torch
    r"\s*By default only one Jsonargparse",  # in Lightning
    "The number of training batches .* is smaller than the logging interval",  # a small corpus
    "Precision .* is not supported by the model summary",  # only its estimate of the size is off
    "You're resuming from a checkpoint that ended before",  # RunCheckpoints restores the order
    "The `srun` command is available",  # `cluster` checks how the processes were started
    "The dirpath has changed from",  # of a plain Trainer's checkpoints, which we don't write to
    "`gradient_checkpointing_enable` is deprecated",  # its successor isn't in every transformers 5
)
_CHATTER = ("Tip:", "TPU available", "Restoring states from", "to estimate number of stepping")


class _Printable(logging.Formatter):
    """Messages quote a corpus's ids, which may hold codes that a terminal would obey."""

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, super().format(record).split("\n")))


@contextmanager
def own_messages(always: bool = False) -> Iterator[None]:
    """Show progress and warnings on stderr. Unless `always`, leave a program's own logging be."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable())
    with ExitStack() as stack:
        for logger in map(logging.getLogger, PACKAGES):
            stack.callback(logger.setLevel, logger.level)
            if always or not logger.hasHandlers():
                logger.setLevel(logger.level or logging.INFO)
                logger.addHandler(handler)
                stack.callback(logger.removeHandler, handler)
        yield


def only_errors() -> None:
    """Until `own_messages` ends, keep quiet in a process that would repeat another's messages."""
    for package in PACKAGES:
        logging.getLogger(package).setLevel(logging.ERROR)


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Silence harmless warnings, Lightning's adverts, and transformers' list of unused weights."""
    from transformers import logging as hub  # slow to import

    def is_useful(record: logging.LogRecord) -> bool:
        return not any(text in record.getMessage() for text in _CHATTER)

    lightning = logging.getLogger("lightning.pytorch.utilities.rank_zero")
    with ExitStack() as stack, warnings.catch_warnings():
        stack.callback(hub.set_verbosity, hub.get_verbosity())
        stack.callback(lightning.removeFilter, is_useful)
        if hub.is_progress_bar_enabled():
            stack.callback(hub.enable_progress_bar)
        hub.set_verbosity_error()
        hub.disable_progress_bar()
        lightning.addFilter(is_useful)
        for message in _HARMLESS:
            warnings.filterwarnings("ignore", message)
        yield


@contextmanager
def nothing_up_to(level: int) -> Iterator[None]:
    """Hide every message of some level or a lower one, while something is only being tried."""
    before = logging.root.manager.disable
    logging.disable(max(level, before))
    try:
        yield
    finally:
        logging.disable(before)
