"""Run commands and trials without a new interpreter, whose imports take longer than they do.

A command that needs a process of its own is forked from a server that has its imports. Tests that
fork share the xdist group "forks", so that one server starts. Other tests cover the real launchers.
"""

import os
import pickle
import signal
import socket
import traceback
import warnings
from contextlib import redirect_stderr, redirect_stdout
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from sociolect.commands import main, quick_imports

with quick_imports():
    import torch
    from lightning.pytorch.utilities import rank_zero_only

    import sociolect.commands.trainer  # noqa: F401
    from lightning_modules import window_model
    from sociolect.prediction.faithfulness import boundaries_to_check
    from sociolect.studies import launch


def few_boundaries_to_check(examples, windows, encoder, count):
    """Check LIL on at most 25 examples, since each takes many passes of the model."""
    return boundaries_to_check(examples, windows, encoder, min(count, 25))


def on_two_processes(*args):
    """What both processes printed."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(server.getsockname()[1])}
    place |= {"NODE_RANK": "0", "WORLD_SIZE": "2"}
    with TemporaryDirectory() as folder:
        log = Path(folder, "log")
        ranks = [_fork(place | {"LOCAL_RANK": n}, log, main, [*map(str, args)]) for n in "01"]
        for process in ranks:
            process.join(timeout=120)
            process.kill()
        printed = log.read_text("utf-8")
    assert [process.exitcode for process in ranks] == [0, 0], printed
    return printed


def killed_while_saving(n_saves, *args):
    """Run a fit that is killed halfway through the given save of last.ckpt. Return its status."""
    with TemporaryDirectory() as folder:
        process = _fork({}, Path(folder, "log"), _die_while_saving, n_saves, [*map(str, args)])
        process.join(timeout=120)
        status = process.exitcode
        process.kill()
    return status


def _die_while_saving(n_saves, args):
    save = torch.save

    def save_or_die(checkpoint, file):
        nonlocal n_saves
        save(checkpoint, file)
        if "last.ckpt" in file.name:
            n_saves -= 1
        if n_saves == 0:
            file.truncate(file.tell() // 2)
            os.kill(os.getpid(), signal.SIGKILL)

    torch.save = save_or_die
    main(args)


class TrialInThisProcess:
    """Stands in for the process that a study starts. The trial has ended once this is made."""

    def __init__(self, do_step, trial, environment, log):
        work, *arguments = pickle.loads(pickle.dumps((launch._TrialWorker(), do_step, trial)))
        self.status = 0
        with log.open("a") as file, redirect_stdout(file), redirect_stderr(file):
            try:
                with warnings.catch_warnings(record=True):  # a real trial's go to its log
                    work(*arguments)
            except Exception:
                traceback.print_exc()
                self.status = 1

    def poll(self):
        return self.status


def _fork(environment, log, *call):
    forks = get_context("forkserver")
    forks.set_forkserver_preload([__name__])
    given = (os.environ | environment, log, *call)
    (process := forks.Process(target=_run, args=given)).start()
    return process


def _run(environment, log, function, *args):
    os.environ.update(environment)
    # Lightning reads the rank from the environment as it is imported.
    rank_zero_only.rank = int(environment.get("LOCAL_RANK", 0))
    window_model.boundaries_to_check = few_boundaries_to_check
    with log.open("a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    function(*args)
