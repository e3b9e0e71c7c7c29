"""The command line. A subcommand's module is imported only when it runs."""

import gc
import io
import os
import sys
from argparse import REMAINDER, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from sociolect.errors import SociolectError, printable
from sociolect.messages import show_sociolect_logs
from sociolect.packaged import VERSION

__all__ = ["main"]

# The exit statuses that a shell gives a program which SIGPIPE or SIGINT ends.
_CLOSED_PIPE_STATUS = 141
_INTERRUPTED_STATUS = 130

_COMMANDS = {
    "demo": "Train and test on the bundled sample, with no download",
    "download": "Fetch a public corpus",
    "corpus": "Count what a corpus holds, and what was skipped in reading it",
    "tag": "Tag each word with its language, in a table that you can correct",
    "describe": "Measure who mixes languages, how much, after what, and with whom",
    "variable": "Study any variable, such as um or uh: who uses which, and with whom",
    "init": "Write a recipe for each task that your corpus supports",
    "styles": "Find how the listener changes a reply, and write a style kit",
    "fit": "Train a recipe into a new run folder",
    "validate": "Score a run on its validation split",
    "test": "Score a run on its test split",
    "predict": "Apply a run to new transcripts or posts",
    "explain": "Explain a model's prediction of a switch or a label",
    "generate": "Answer a post in each style",
    "compare": "Test whether two runs differ on the same rows",
    "export": "Write a run's weights, settings and model card, to share",
    "study": "Run a grid of recipes and seeds, and compare them",
    "report": "Write one HTML page about a run, a style kit or a study",
}
# These share the module `trainer`. Every other command has a module of its own name.
_TRAINER_COMMANDS = ("fit", "validate", "test", "predict")


def main(args: Sequence[str] | None = None) -> None:
    """Run one command, and turn a user's error into a message and an exit status.

    `args` defaults to the process's own arguments.
    """
    if args is None:
        args = sys.argv[1:]
    arguments = _build_parser().parse_args(list(args) or ["--help"])
    module_name = "trainer" if arguments.command in _TRAINER_COMMANDS else arguments.command

    if isinstance(sys.stdout, io.TextIOWrapper):  # a corpus may have letters that it can't show
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with quick_imports():
            module = import_module(f"{__name__}.{module_name}")
        with show_sociolect_logs(always=True):
            module.run(arguments.command, arguments.options)
        sys.stdout.flush()  # so that a closed pipe shows here, and not as Python exits
    except BrokenPipeError:  # whoever reads our output has seen enough, as `head` has
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(_CLOSED_PIPE_STATUS) from None
    except (SociolectError, OSError) as error:
        for line in f"error: {_error_message(error)}".splitlines():
            print(printable(line), file=sys.stderr)
        raise SystemExit(1) from error
    except KeyboardInterrupt:
        raise SystemExit(_INTERRUPTED_STATUS) from None


def _build_parser() -> ArgumentParser:
    """Build the parser of a command's name. Each command parses its own options."""
    listing = "\n".join(f"  {name:10}{summary}" for name, summary in _COMMANDS.items())
    parser = ArgumentParser(
        "sociolect",
        description="Dialogue models that know who speaks to whom.",
        epilog=f"commands:\n{listing}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"sociolect {VERSION}")
    parser.add_argument("command", choices=_COMMANDS, metavar="COMMAND", help="one of those below")
    parser.add_argument("options", nargs=REMAINDER, help="see sociolect COMMAND --help")
    return parser


def _error_message(error: Exception) -> str:
    """Return an error's message for a user. A system error is given without its number."""
    if not (isinstance(error, OSError) and error.strerror):
        return str(error)
    return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."


@contextmanager
def quick_imports() -> Iterator[None]:
    """Speed up imports by pausing the garbage collector, which would find no garbage in them."""
    if "torch" in sys.modules or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(50_000, 20, 20)  # collect seldom: reading a corpus makes no garbage either
        gc.enable()
