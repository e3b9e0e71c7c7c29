"""Show sociolect's log messages, and hide those of other libraries that a user can't act on."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sociolect.errors import printable

_PACKAGES = ("sociolect", "datamodules", "lightning_modules", "callbacks")
# These are matched by their text, because they share their category or their logger with messages
# that matter. If a library rewords one, the only effect is that it is shown again.
_HARMLESS_WARNINGS = (
    r".*isinstance\(treespec, LeafSpec\)",  # between Lightning and torch
    r"\s*By default only one Jsonargparse",  # in Lightning
    "The number of training batches .* is smaller than the logging interval",  # a small corpus
    "Precision .* is not supported by the model summary",  # only its estimate of the size is off
    "You're resuming from a checkpoint that ended before",  # RunCheckpoints restores the order
    "The `srun` command is available",  # `cluster` checks how the processes were started
    "The dirpath has changed from",  # of a plain Trainer's checkpoints, which we don't write to
    "`gradient_checkpointing_enable` is deprecated",  # its successor isn't in every transformers 5
)
_LIGHTNING_NOISE = (
    "Tip:",
    "TPU available",
    "Restoring states from",
    "to estimate number of stepping",
)


class _PrintableFormatter(logging.Formatter):
    """Removes terminal control codes, which a message may quote from a corpus's ids."""

    def format(self, record: logging.LogRecord) -> str:
        lines = super().format(record).split("\n")
        return "\n".join(printable(line) for line in lines)


@contextmanager
def show_sociolect_logs(always: bool = False) -> Iterator[None]:
    """Show sociolect's progress messages and warnings on stderr.

    If the calling program has set up logging, that is used instead, unless `always` is true.
    """
    handler = logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter())
    with ExitStack() as stack:
        for package in _PACKAGES:
            logger = logging.getLogger(package)
            stack.callback(logger.setLevel, logger.level)
            if always or not logger.hasHandlers():
                logger.setLevel(logger.level or logging.INFO)
                logger.addHandler(handler)
                stack.callback(logger.removeHandler, handler)
        yield


def log_only_errors() -> None:
    """Log only errors, in a process that would repeat another's messages.

    The levels are restored when the enclosing `show_sociolect_logs` ends.
    """
    for package in _PACKAGES:
        logging.getLogger(package).setLevel(logging.ERROR)


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Silence harmless warnings, Lightning's tips, and transformers' list of unused weights."""
    from transformers import logging as transformers_logging  # slow to import

    def is_useful(record: logging.LogRecord) -> bool:
        return not any(text in record.getMessage() for text in _LIGHTNING_NOISE)

    lightning_logger = logging.getLogger("lightning.pytorch.utilities.rank_zero")
    with ExitStack() as stack, warnings.catch_warnings():
        stack.callback(transformers_logging.set_verbosity, transformers_logging.get_verbosity())
        stack.callback(lightning_logger.removeFilter, is_useful)
        if transformers_logging.is_progress_bar_enabled():
            stack.callback(transformers_logging.enable_progress_bar)
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        lightning_logger.addFilter(is_useful)
        for pattern in _HARMLESS_WARNINGS:
            warnings.filterwarnings("ignore", pattern)
        yield


@contextmanager
def suppress_logs_up_to(level: int) -> Iterator[None]:
    """Hide every log message at or below a level, such as while settings are being tried."""
    previous_level = logging.root.manager.disable
    logging.disable(max(level, previous_level))
    try:
        yield
    finally:
        logging.disable(previous_level)
