"""Run a command on two processes, as torchrun would, but forked from one that has its imports.

Starting each afresh takes far longer than the commands do. Other tests cover the real launchers.
"""

import os
import socket
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from sociolect.commands import main, quick_imports

with quick_imports():
    from lightning.pytorch.utilities import rank_zero_only

    import sociolect.commands.trainer  # noqa: F401


def on_two_processes(*args):
    """What both processes printed."""
    forks = get_context("forkserver")
    forks.set_forkserver_preload([__name__])
    with socket.create_server(("127.0.0.1", 0)) as server:
        place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(server.getsockname()[1])}
    with TemporaryDirectory() as folder:
        log, given = Path(folder, "log"), ([*map(str, args)], os.environ | place)
        ranks = [forks.Process(target=_run, args=(rank, *given, log)) for rank in range(2)]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join(timeout=120)
            process.kill()
        printed = log.read_text("utf-8")
    assert [process.exitcode for process in ranks] == [0, 0], printed
    return printed


def _run(rank, args, environment, log):
    os.environ.update(environment, LOCAL_RANK=str(rank), NODE_RANK="0", WORLD_SIZE="2")
    rank_zero_only.rank = rank  # which Lightning reads from the environment as it is imported
    with log.open("a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    main(args)
