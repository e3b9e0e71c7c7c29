"""Try every model on this machine's GPUs, in under 8 minutes and with no download.

python -m benchmarks.gpu_check, or make gpu-check

Each model is fitted, resumed and tested in each precision, and then tested on the CPU too. Each is
then fitted on all the GPUs at once. Last, real steps are timed at the papers' sizes, with random
weights. Each check has a process of its own, so one that fails or hangs stops no other.

`--tiny` only shows that the script works, on a CPU.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import isfinite
from multiprocessing import get_context
from pathlib import Path
from tempfile import mkdtemp
from time import monotonic
from typing import Any, NamedTuple

import torch
from lightning import Callback, Trainer
from rich.console import Console
from transformers import AutoConfig, AutoModelForCausalLM, XLMRobertaConfig

import sociolect
from sociolect.packaged import locate
from sociolect.results.tables import Table
from sociolect.runs.recipes import as_options
from sociolect.training.fit import fit

Settings = dict[str, Any]

SECONDS, LONGEST = 440, 150  # for all the checks, and for one
# How far a GPU's test loss may lie from the CPU's in float32, as a share of it.
PRECISIONS = {"32-true": 0.001, "bf16-mixed": 0.03, "16-mixed": 0.01}
_WARM_UP = 5  # steps
# These are imported once, and not by each check's process.
_SHARED_IMPORTS = [
    "sociolect.training.fit",
    "datasets",
    "peft",
    "sklearn.ensemble",
    "torch._dynamo",
]
_SHARED_IMPORTS += [f"transformers.models.{name}.modeling_{name}" for name in ("bert", "llama")]
_REPLIES: Settings = {"data.corpus": "sample/replies.csv", "data.speakers": None}
_ANSWERS: Settings = {
    **{"data.kit": "kit", "data.fluency_model": None, "model.decoding.max_tokens": 6},
    **{"data.max_scored": 40, "data.scored_while_fitting": 8, "trainer.val_check_interval": 1.0},
}
_FEW: Settings = {"trainer.callbacks": None, "data.corpus": "chat", "data.split": None}
_FEW["data.speakers"] = None
_FEW_REMOVALS: Settings = {"model.lil_examples": 20}
MODELS: dict[str, tuple[str, Settings]] = {
    "window": ("codeswitch/sample", _FEW | _FEW_REMOVALS),
    "label, with a taught LIL": ("labels/sample", _FEW_REMOVALS | {"data.baselines": False}),
    "stream": ("codeswitch/stream-sample", _FEW),
    "trees": ("codeswitch/trees", _FEW | {"model.trees": 5}),
    "routed generator": ("generator/sample", _ANSWERS | {"trainer.check_val_every_n_epoch": 1}),
    "steered generator": ("generator/lora", _REPLIES | _ANSWERS | {"model.pretrained": "small"}),
    "TextCNN": ("style/textcnn", _REPLIES | {"data.pool": 5}),
    "LSTM": ("style/lstm", _REPLIES | {"data.pool": 5}),
}
# XLM-R base, CDial-GPT's layers, and a language model of 135 million weights.
FULL_SIZES: dict[str, Settings] = {
    "window": {"model.encoder": "xlm-r", "data.context": 8, "data.corpus": "all"},
    "stream": {"model.encoder": "xlm-r", "data.batch_size": 8, "data.corpus": "all"},
    "routed generator": {"model.layers": 12, "model.width": 768, "model.heads": 12},
    "steered generator": {"model.pretrained": "large"},
}
_QUIET: Settings = {"trainer.num_sanity_val_steps": 0, "trainer.enable_model_summary": False}
_SHORT: Settings = {
    "trainer.max_epochs": 1,
    "trainer.limit_train_batches": 2,
    "trainer.limit_val_batches": 2,
}


class Check(NamedTuple):
    """A row of the table, and the call that gives its result."""

    model: str
    setting: str
    work: Callable[[], str]


class StepTimer(Callback):
    """Notes when each step has ended on its device."""

    ends: list[float] = []  # noqa: RUF012 - a check has a process of its own

    def on_train_batch_end(self, trainer: Trainer, *_: object, **__: object) -> None:
        """Wait for the step's loss."""
        if not isfinite(trainer.callback_metrics["train/loss"]):
            raise ArithmeticError("the loss isn't finite")
        self.ends.append(monotonic())


def _recipe(model: str) -> list[Any]:
    name, settings = MODELS[model]
    return [
        f"configs/{name}.yaml",
        settings,
        _QUIET,
        {"trainer.default_root_dir": mkdtemp(dir=".")},
    ]


def against_the_cpu(model: str, hardware: Settings) -> str:
    """Fit a model, resume it and test it on some hardware, and test it on the CPU too."""
    run = fit(*_recipe(model), _SHORT, hardware)
    run = fit(run.folder, {"ckpt_path": "last", "trainer.max_epochs": 2})
    if torch.load(run.folder / "checkpoints/last.ckpt", "cpu")["epoch"] < 1:
        raise AssertionError("the fit didn't go on")
    return _compared(run.test(hardware)["loss"], run, hardware["trainer.precision"])


def on_every_device(model: str, overlay: str) -> str:
    """Fit and test a model with DDP, through the command line, and test it on the CPU too."""

    def command(*arguments: Any) -> None:
        options = [
            own if own.startswith("-") else f"--config={own}" for own in as_options(*arguments[1:])
        ]
        subprocess.run([sys.executable, "-m", "sociolect", arguments[0], *options], check=True)

    recipe, exact = _recipe(model), {"trainer.precision": "32-true"}
    command("fit", *recipe, _SHORT, overlay, exact)
    folder = Path(recipe[-1]["trainer.default_root_dir"], "version_0")
    command("test", folder, overlay, exact)
    run = sociolect.open_run(folder)
    return _compared(run.metrics["test"]["loss"] or float("nan"), run, "32-true")


def _compared(loss: float, run: sociolect.Run, precision: str) -> str:
    expected = run.test({"trainer.accelerator": "cpu", "trainer.precision": "32-true"})["loss"]
    if not abs(loss - expected) <= PRECISIONS[precision] * expected:
        raise ArithmeticError(f"the test loss is {loss:.4f}, and on the CPU {expected:.4f}")
    return f"the test loss is {abs(loss / expected - 1):.2%} from the CPU's"


def timed(model: str, settings: Settings, steps: int) -> str:
    """Time a fit's steps, after the first few."""
    only_steps = {"trainer.limit_val_batches": 0, "trainer.enable_checkpointing": False}
    timer = {"trainer.callbacks": [{"class_path": "benchmarks.gpu_check.StepTimer"}]}
    fit(
        *_recipe(model),
        settings,
        only_steps,
        timer,
        {"trainer.max_steps": _WARM_UP + steps, "trainer.max_epochs": -1},
    )
    from benchmarks.gpu_check import StepTimer as Used  # this file may be running as __main__

    # The median, since a new shape may be compiled again.
    seconds = torch.tensor(Used.ends[_WARM_UP - 1 :], dtype=torch.float64).diff().median()
    memory = (
        f", {torch.cuda.max_memory_allocated() / 1e9:.1f} GB" if torch.cuda.is_initialized() else ""
    )
    return f"{1 / seconds:.1f} steps a second{memory}"


def write_inputs(tiny: bool) -> None:
    """Write a few conversations, and the random models, into the current folder."""
    Path("all").mkdir()
    for file in locate("sample/chat").glob("*.cha"):  # no list of words has these two languages
        text = re.sub(r"\bspa\b", "lang2", re.sub(r"\beng\b", "lang1", file.read_text("utf-8")))
        Path("all", file.name).write_text(text, "utf-8")
    shutil.copytree("all", "chat", ignore=shutil.ignore_patterns("madeup[123]*"))
    for name in ("xlm-r", "small", "large"):
        shutil.copytree(locate("sample/speller"), name)
    sizes = (
        "vocab_size",
        "hidden_size",
        "intermediate_size",
        "num_hidden_layers",
        "num_attention_heads",
    )
    shapes = {"small": (256, 32, 48, 2, 4), "large": (49_152, 576, 1536, 30, 9)}
    if not tiny:
        XLMRobertaConfig(
            vocab_size=250_002, pad_token_id=0, max_position_embeddings=514
        ).save_pretrained("xlm-r")
    for name, shape in list(shapes.items())[: 1 if tiny else 2]:
        config = AutoConfig.for_model("llama", **dict(zip(sizes, shape, strict=True)))
        config.tie_word_embeddings = True
        AutoModelForCausalLM.from_config(config).save_pretrained(name)


def plan(tiny: bool) -> Iterator[tuple[list[Check], bool]]:
    """The checks, from those that tell most, in groups that may or may not run side by side."""
    accelerator = {"trainer.accelerator": "cpu" if tiny else "gpu"}
    yield (
        [
            Check(
                model,
                name,
                partial(against_the_cpu, model, accelerator | {"trainer.precision": name}),
            )
            for name in (["bf16-mixed"] if tiny else PRECISIONS)
            for model in MODELS
        ],
        True,
    )
    overlay = f"configs/trainer/{'ddp-cpu' if tiny else 'ddp'}.yaml"
    setting = "DDP on 2 processes" if tiny else f"DDP on {torch.cuda.device_count()} of the GPUs"
    yield (
        [
            Check(model, setting, partial(on_every_device, model, overlay))
            for model in list(MODELS)[: 1 if tiny else None]
        ],
        True,
    )
    mixed = {"trainer.precision": "bf16-mixed"}
    ways: dict[str, Settings] = {"32-true": {}, "bf16-mixed": mixed, "TF32": {"tf32": True}}
    ways["bf16-mixed, compiled"] = mixed | {"model.compile": True}
    yield (
        [
            Check(
                model,
                f"full size, {name}",
                partial(timed, model, accelerator | size | own, 2 if tiny else 25),
            )
            for name, own in list(ways.items())[: 1 if tiny else None]
            for model, size in list(FULL_SIZES.items())[: 1 if tiny else None]
        ],
        False,
    )


def _work(work: Callable[[], str], folder: str, log: Path) -> None:
    """Do one check, with all that it prints in a log, and its result beside that."""
    os.chdir(folder)
    os.setpgid(0, 0)  # so that any processes that it starts can be stopped with it
    torch.set_num_threads(1 if os.environ.get("OMP_NUM_THREADS") == "1" else 2)
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    try:
        result = ["passed", work()]
    except Exception as error:
        traceback.print_exc()
        result = ["FAILED", f"{type(error).__name__}: {error}".splitlines()[0][:120]]
    log.with_suffix(".json").write_text(json.dumps(result))


def outcome(check: Check, folder: str, deadline: float) -> list[str]:
    """Run a check in a new process, and give its row of the table."""
    if (left := deadline - monotonic()) < 10:
        return [check.model, check.setting, "not run", "no time was left"]
    log = Path(folder, f"{check.model} {check.setting}.log".replace(" ", "-").replace(",", ""))
    process = get_context("forkserver").Process(target=_work, args=(check.work, folder, log))
    process.start()
    process.join(min(left, LONGEST))
    result = ["FAILED", f"its process ended with the status {process.exitcode}"]
    if process.pid and process.is_alive():
        os.killpg(process.pid, 9)
        result = ["FAILED", "it hung"] if left > LONGEST else ["not run", "the time ran out"]
    if log.with_suffix(".json").exists():
        result = json.loads(log.with_suffix(".json").read_text())
    return [check.model, check.setting, *result]


def main(arguments: Sequence[str]) -> int:
    """Print the table. The exit status is 1 if a check failed."""
    tiny, deadline, folder = (
        "--tiny" in arguments,
        monotonic() + SECONDS,
        mkdtemp(prefix="gpu-check-"),
    )
    if not (tiny or torch.cuda.device_count()):
        print("PyTorch finds no GPU here, so nothing was checked.", file=sys.stderr)
        return 1
    paths = [str(Path(__file__).resolve().parents[1]), os.environ.get("PYTHONPATH", "")]
    os.environ.update(
        HF_HUB_OFFLINE="1", HF_DATASETS_CACHE=f"{folder}/cache", PYTHONPATH=os.pathsep.join(paths)
    )
    get_context("forkserver").set_forkserver_preload(_SHARED_IMPORTS)
    os.chdir(folder)
    write_inputs(tiny)
    rows: list[list[str]] = []
    for checks, together in plan(tiny):
        at_once = max(1, min((os.cpu_count() or 1) // 2, 8)) if together else 1
        with ThreadPoolExecutor(at_once) as threads:
            rows += threads.map(partial(outcome, folder=folder, deadline=deadline), checks)
    device = "the CPU" if tiny else torch.cuda.get_device_name()
    title = f"sociolect on {device}, with torch {torch.__version__}"
    Table("gpu-check", title, ("model", "setting", "result", "details"), rows).show(
        Console(width=140)
    )
    print(f"Each check's log is in {folder}.")
    return int(any(row[2] == "FAILED" for row in rows))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
