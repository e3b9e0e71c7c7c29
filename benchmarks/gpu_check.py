"""Check that every model works on this machine's GPUs, in under 8 minutes and with no download.

Usage: python -m benchmarks.gpu_check [--tiny], or make gpu-check

Each model is fitted, resumed and tested in each precision, and then tested on the CPU too. Each is
then fitted on all the GPUs at once. Last, real steps are timed at the papers' sizes, with random
weights. Each check has a process of its own, so one that fails or hangs stops no other.

`--tiny` only shows that the script works, on a CPU.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import isfinite
from multiprocessing import get_context
from pathlib import Path
from tempfile import mkdtemp
from time import monotonic
from typing import NamedTuple

import torch
from lightning import Callback, Trainer
from rich.console import Console
from transformers import AutoConfig, AutoModelForCausalLM, XLMRobertaConfig

import sociolect
from sociolect.packaged import locate
from sociolect.results.tables import Table
from sociolect.runs.recipes import Layer, as_options
from sociolect.training.fit import fit

Overrides = dict[str, object]

TOTAL_SECONDS = 440
MAX_SECONDS_PER_CHECK = 150
MIN_SECONDS_TO_START = 10
# For each precision, how far a GPU's test loss may lie from the CPU's in float32, as a share of it.
LOSS_TOLERANCES = {"32-true": 0.001, "bf16-mixed": 0.03, "16-mixed": 0.01}
COLUMNS = ("model", "setting", "result", "details")
_WARM_UP_STEPS = 5
_STDOUT_DESCRIPTOR = 1
_STDERR_DESCRIPTOR = 2
# These are imported once, and not by each check's process.
_PRELOADED_MODULES = [
    "sociolect.training.fit",
    "datasets",
    "peft",
    "sklearn.ensemble",
    "torch._dynamo",
    "transformers.models.bert.modeling_bert",
    "transformers.models.llama.modeling_llama",
]

_SAMPLE_REPLIES: Overrides = {"data.corpus": "sample/replies.csv", "data.speakers": None}
_FEW_SHORT_ANSWERS: Overrides = {
    "data.kit": "kit",
    "data.fluency_model": None,
    "model.decoding.max_tokens": 6,
    "data.max_scored": 40,
    "data.scored_while_fitting": 8,
    "trainer.val_check_interval": 1.0,
}
_FEW_CONVERSATIONS: Overrides = {
    "trainer.callbacks": None,
    "data.corpus": "chat",
    "data.split": None,
    "data.speakers": None,
}
_FEW_REMOVALS: Overrides = {"model.lil_examples": 20}
_QUIET: Overrides = {"trainer.num_sanity_val_steps": 0, "trainer.enable_model_summary": False}
SHORT_FIT: Overrides = {
    "trainer.max_epochs": 1,
    "trainer.limit_train_batches": 2,
    "trainer.limit_val_batches": 2,
}

# Each model's recipe in configs/, and the overrides that make it small.
MODELS: dict[str, tuple[str, Overrides]] = {
    "window": ("codeswitch/sample", _FEW_CONVERSATIONS | _FEW_REMOVALS),
    "label, with a taught LIL": ("labels/sample", _FEW_REMOVALS | {"data.baselines": False}),
    "stream": ("codeswitch/stream-sample", _FEW_CONVERSATIONS),
    "trees": ("codeswitch/trees", _FEW_CONVERSATIONS | {"model.trees": 5}),
    "routed generator": (
        "generator/sample",
        _FEW_SHORT_ANSWERS | {"trainer.check_val_every_n_epoch": 1},
    ),
    "steered generator": (
        "generator/lora",
        _SAMPLE_REPLIES | _FEW_SHORT_ANSWERS | {"model.pretrained": "small"},
    ),
    "TextCNN": ("style/textcnn", _SAMPLE_REPLIES | {"data.pool": 5}),
    "LSTM": ("style/lstm", _SAMPLE_REPLIES | {"data.pool": 5}),
}
# XLM-R base, CDial-GPT's layers, and a language model of 135 million weights.
FULL_SIZES: dict[str, Overrides] = {
    "window": {"model.encoder": "xlm-r", "data.context": 8, "data.corpus": "all"},
    "stream": {"model.encoder": "xlm-r", "data.batch_size": 8, "data.corpus": "all"},
    "routed generator": {"model.layers": 12, "model.width": 768, "model.heads": 12},
    "steered generator": {"model.pretrained": "large"},
}
TIMED_SETTINGS: dict[str, Overrides] = {
    "32-true": {},
    "bf16-mixed": {"trainer.precision": "bf16-mixed"},
    "TF32": {"tf32": True},
    "bf16-mixed, compiled": {"trainer.precision": "bf16-mixed", "model.compile": True},
}
_LLAMA_SIZES = {
    "small": {
        "vocab_size": 256,
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
    },
    "large": {
        "vocab_size": 49_152,
        "hidden_size": 576,
        "intermediate_size": 1536,
        "num_hidden_layers": 30,
        "num_attention_heads": 9,
    },
}


class Check(NamedTuple):
    """One row of the table: a model, a setting, and the call that checks them.

    The call returns the row's details, or raises if the check fails.
    """

    model: str
    setting: str
    call: Callable[[], str]


class Recipe(NamedTuple):
    """The layers of settings that fit one small model, in the order in which `fit` takes them."""

    config_file: str
    model_overrides: Overrides
    quiet_overrides: Overrides
    folder_override: dict[str, str]


class StepTimer(Callback):
    """A callback that records when each training step has ended on its device."""

    end_times: list[float] = []  # noqa: RUF012 - a check has a process of its own

    def on_train_batch_end(self, trainer: Trainer, *_: object, **__: object) -> None:
        """Record the time, after reading the step's loss, which waits for the device."""
        if not isfinite(trainer.callback_metrics["train/loss"]):
            raise ArithmeticError("the loss isn't finite")
        self.end_times.append(monotonic())


def small_recipe(model: str) -> Recipe:
    """Return the settings that fit one of the `MODELS` into a new folder under the current one."""
    config_name, overrides = MODELS[model]
    return Recipe(
        config_file=f"configs/{config_name}.yaml",
        model_overrides=overrides,
        quiet_overrides=_QUIET,
        folder_override={"trainer.default_root_dir": mkdtemp(dir=".")},
    )


def check_fit_resume_and_test(model: str, accelerator: str, precision: str) -> str:
    """Fit, resume and test a model in one precision, and compare its loss with the CPU's."""
    hardware = {"trainer.accelerator": accelerator, "trainer.precision": precision}
    run = fit(*small_recipe(model), SHORT_FIT, hardware)
    run = fit(run.folder, {"ckpt_path": "last", "trainer.max_epochs": 2})
    if torch.load(run.folder / "checkpoints/last.ckpt", "cpu")["epoch"] < 1:
        raise AssertionError("the fit didn't go on")
    return _compare_with_cpu_loss(run.test(hardware)["loss"], run, precision)


def check_ddp(model: str, trainer_config: str) -> str:
    """Fit and test a model with DDP, by the command line, and compare its loss with the CPU's."""
    recipe = small_recipe(model)
    float32 = {"trainer.precision": "32-true"}
    _run_command("fit", *recipe, SHORT_FIT, trainer_config, float32)
    folder = Path(recipe.folder_override["trainer.default_root_dir"], "version_0")
    _run_command("test", folder, trainer_config, float32)
    run = sociolect.open_run(folder)
    loss = run.metrics["test"]["loss"] or float("nan")
    return _compare_with_cpu_loss(loss, run, "32-true")


def _run_command(command: str, *layers: Layer) -> None:
    """Run a sociolect command in a new process, with some config files and overrides."""
    options = [
        option if option.startswith("-") else f"--config={option}" for option in as_options(*layers)
    ]
    subprocess.run([sys.executable, "-m", "sociolect", command, *options], check=True)


def _compare_with_cpu_loss(loss: float, run: sociolect.Run, precision: str) -> str:
    """Test a run on the CPU, and say how far a loss lies from that one. Raise if it is too far."""
    cpu_loss = run.test({"trainer.accelerator": "cpu", "trainer.precision": "32-true"})["loss"]
    is_close = abs(loss - cpu_loss) <= LOSS_TOLERANCES[precision] * cpu_loss  # false for a NaN
    if not is_close:
        raise ArithmeticError(f"the test loss is {loss:.4f}, and on the CPU {cpu_loss:.4f}")
    return f"the test loss is {abs(loss / cpu_loss - 1):.2%} from the CPU's"


def time_training_steps(model: str, overrides: Overrides, n_steps: int) -> str:
    """Fit a model, and say how many steps a second it takes after the first few, in what memory."""
    only_training = {"trainer.limit_val_batches": 0, "trainer.enable_checkpointing": False}
    timer = {"trainer.callbacks": [{"class_path": "benchmarks.gpu_check.StepTimer"}]}
    length = {"trainer.max_steps": _WARM_UP_STEPS + n_steps, "trainer.max_epochs": -1}
    fit(*small_recipe(model), overrides, only_training, timer, length)

    # If this file is running as __main__, the fit has used the class of another copy of it.
    from benchmarks.gpu_check import StepTimer as ImportedStepTimer

    end_times = torch.tensor(ImportedStepTimer.end_times[_WARM_UP_STEPS - 1 :], dtype=torch.float64)
    seconds = end_times.diff().median()  # not the mean, since a new shape may be compiled again
    details = f"{1 / seconds:.1f} steps a second"
    if torch.cuda.is_initialized():
        details += f", {torch.cuda.max_memory_allocated() / 1e9:.1f} GB"
    return details


def write_inputs(tiny: bool) -> None:
    """Write a few conversations, and the models with random weights, into the current folder."""
    Path("all").mkdir()
    for path in locate("sample/chat").glob("*.cha"):
        # The languages are renamed to two that have no list of word frequencies.
        text = path.read_text("utf-8")
        text = re.sub(r"\beng\b", "lang1", text)
        text = re.sub(r"\bspa\b", "lang2", text)
        Path("all", path.name).write_text(text, "utf-8")
    shutil.copytree("all", "chat", ignore=shutil.ignore_patterns("madeup[123]*"))

    for name in ("xlm-r", "small", "large"):
        shutil.copytree(locate("sample/speller"), name)  # for its tokenizer
    if not tiny:
        xlm_r = XLMRobertaConfig(vocab_size=250_002, pad_token_id=0, max_position_embeddings=514)
        xlm_r.save_pretrained("xlm-r")
    llama_names = ["small"] if tiny else list(_LLAMA_SIZES)
    for name in llama_names:
        config = AutoConfig.for_model("llama", **_LLAMA_SIZES[name])
        config.tie_word_embeddings = True
        AutoModelForCausalLM.from_config(config).save_pretrained(name)


def precision_checks(tiny: bool) -> list[Check]:
    """List the checks that fit, resume and test each model in each precision."""
    accelerator = "cpu" if tiny else "gpu"
    precisions = ["bf16-mixed"] if tiny else list(LOSS_TOLERANCES)
    return [
        Check(model, precision, partial(check_fit_resume_and_test, model, accelerator, precision))
        for precision in precisions
        for model in MODELS
    ]


def ddp_checks(tiny: bool) -> list[Check]:
    """List the checks that fit and test each model on all the GPUs at once."""
    if tiny:
        models = ["window"]
        trainer_config = "configs/trainer/ddp-cpu.yaml"
        setting = "DDP on 2 processes"
    else:
        models = list(MODELS)
        trainer_config = "configs/trainer/ddp.yaml"
        setting = f"DDP on {torch.cuda.device_count()} of the GPUs"
    return [Check(model, setting, partial(check_ddp, model, trainer_config)) for model in models]


def speed_checks(tiny: bool) -> list[Check]:
    """List the checks that time the full-size models' training steps, in each timed setting."""
    accelerator: Overrides = {"trainer.accelerator": "cpu" if tiny else "gpu"}
    settings = ["32-true"] if tiny else list(TIMED_SETTINGS)
    models = ["window"] if tiny else list(FULL_SIZES)
    n_steps = 2 if tiny else 25
    checks = []
    for setting in settings:
        for model in models:
            overrides = accelerator | FULL_SIZES[model] | TIMED_SETTINGS[setting]
            call = partial(time_training_steps, model, overrides, n_steps)
            checks.append(Check(model, f"full size, {setting}", call))
    return checks


def _call_and_record(call: Callable[[], str], folder: str, log: Path) -> None:
    """Do one check in this process. Its output goes to a log, and its result to JSON beside it."""
    os.chdir(folder)
    os.setpgid(0, 0)  # so that any processes that it starts can be stopped with it
    torch.set_num_threads(1 if os.environ.get("OMP_NUM_THREADS") == "1" else 2)
    with log.open("w") as file:
        os.dup2(file.fileno(), _STDOUT_DESCRIPTOR)
        os.dup2(file.fileno(), _STDERR_DESCRIPTOR)
    try:
        result = ["passed", call()]
    except Exception as error:
        traceback.print_exc()
        first_line = f"{type(error).__name__}: {error}".splitlines()[0]
        result = ["FAILED", first_line[:120]]
    log.with_suffix(".json").write_text(json.dumps(result))


def run_check(check: Check, folder: str, deadline: float) -> list[str]:
    """Run a check in a new process, and return its row of the table, in the order of `COLUMNS`."""
    seconds_left = deadline - monotonic()
    if seconds_left < MIN_SECONDS_TO_START:
        return [check.model, check.setting, "not run", "no time was left"]
    log_name = f"{check.model} {check.setting}.log".replace(" ", "-").replace(",", "")
    log = Path(folder, log_name)
    context = get_context("forkserver")
    process = context.Process(target=_call_and_record, args=(check.call, folder, log))
    process.start()
    process.join(min(seconds_left, MAX_SECONDS_PER_CHECK))

    result = ["FAILED", f"its process ended with the status {process.exitcode}"]
    if process.pid and process.is_alive():
        os.killpg(process.pid, signal.SIGKILL)
        if seconds_left > MAX_SECONDS_PER_CHECK:
            result = ["FAILED", "it hung"]
        else:
            result = ["not run", "the time ran out"]
    result_file = log.with_suffix(".json")
    if result_file.exists():
        result = json.loads(result_file.read_text())
    return [check.model, check.setting, *result]


def run_checks(
    checks: Sequence[Check], folder: str, deadline: float, n_at_once: int
) -> list[list[str]]:
    """Run some checks, several at once, and return their rows of the table in order."""
    with ThreadPoolExecutor(n_at_once) as threads:
        return list(threads.map(partial(run_check, folder=folder, deadline=deadline), checks))


def main(arguments: Sequence[str]) -> int:
    """Run every check and print the table. Return the exit status, which is 1 if any failed."""
    tiny = "--tiny" in arguments
    deadline = monotonic() + TOTAL_SECONDS
    folder = mkdtemp(prefix="gpu-check-")
    if not (tiny or torch.cuda.device_count()):
        print("PyTorch finds no GPU here, so nothing was checked.", file=sys.stderr)
        return 1
    repository = Path(__file__).resolve().parents[1]
    os.environ.update(
        HF_HUB_OFFLINE="1",
        HF_DATASETS_CACHE=f"{folder}/cache",
        PYTHONPATH=os.pathsep.join([str(repository), os.environ.get("PYTHONPATH", "")]),
    )
    get_context("forkserver").set_forkserver_preload(_PRELOADED_MODULES)
    os.chdir(folder)
    write_inputs(tiny)

    # The checks that tell most come first, in case the time runs out. A timed one runs alone.
    n_cores = os.cpu_count() or 1
    n_at_once = max(1, min(n_cores // 2, 8))
    rows = run_checks(precision_checks(tiny), folder, deadline, n_at_once)
    rows += run_checks(ddp_checks(tiny), folder, deadline, n_at_once)
    rows += run_checks(speed_checks(tiny), folder, deadline, n_at_once=1)

    device = "the CPU" if tiny else torch.cuda.get_device_name()
    title = f"sociolect on {device}, with torch {torch.__version__}"
    Table("gpu-check", title, COLUMNS, rows).show(Console(width=140))
    print(f"Each check's log is in {folder}.")
    results = [row[COLUMNS.index("result")] for row in rows]
    return 1 if "FAILED" in results else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
