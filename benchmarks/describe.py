"""The time that `describe` and `variable` take, and whether `model.R` gives their tables.

python -m benchmarks.describe [speed] [growth] [lme4]

`speed` times Siarad, Switchboard and 2,000 made-up speakers, in CPU seconds. `growth` times the
first two at ten times their size. `lme4` runs each `model.R` of Miami, Siarad and Switchboard; it
needs Rscript with lme4, as Debian's r-cran-lme4 has it. With no argument, all three run.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

from benchmarks.worlds import World, fillers

DATA = Path(os.environ.get("SOCIOLECT_DATA", "data")).absolute()
# Each of 2,000 people has six conversations of ten tokens, which makes 60,000 tokens.
MANY_SPEAKERS = World(people=2000, rounds=6, turns=0, planted={"gender": -1, "partner_habit": 0.4})


def differences_from_r(folder: Path, printed: str) -> pd.DataFrame:
    """Compare what a folder's `model.R` printed with each of its tables for a paper.

    Returns:
        For each table, its numbers of estimates and tests, and the largest difference in each.
    """
    rows = {}
    for section in printed.split("==== tables/")[1:]:
        name, _, text = section.partition(" ====\n")
        fixed_part, _, rest = text.partition(" Groups ")
        r_estimates = re.findall(r" (-?\d\S*) +\d\S*$", fixed_part, re.MULTILINE)
        r_tests = re.findall(r"(\S+) +\d+$", rest.partition("chi_square")[2], re.MULTILINE)

        table = pd.read_csv(folder / "tables" / f"{name}.csv")
        has_estimate = table["SE"].notna() | (table["factor"] == "intercept")
        estimates = table["log odds" if "log odds" in table else "estimate"][
            has_estimate
        ].to_numpy()
        chi_squares = table["chi-square"].dropna().to_numpy()
        # A table leaves out the estimates that it withholds, so each is paired with R's nearest.
        distances = np.abs(estimates[:, None] - np.array(r_estimates, float)).min(axis=1)
        rows[name] = {
            "estimates": len(estimates),
            "estimate difference": distances.max(),
            "tests": len(chi_squares),
            "chi-square difference": np.abs(chi_squares - np.array(r_tests, float)).max(initial=0),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def run_model_r(folder: Path) -> str:
    """Run a folder's `model.R`, and return what it prints."""
    command = ["Rscript", "model.R"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def bangor(name: str, scratch: Path, n_copies: int) -> list[str]:
    """Copy Miami or Siarad some times, and give the arguments that describe the copies."""
    chat = scratch / f"{name}{n_copies}"
    chat.mkdir(exist_ok=True)
    for path in (DATA / name / "chat").glob("*.cha"):
        for number in range(n_copies):
            shutil.copy(path, chat / f"{path.stem}x{number}.cha")
    speakers = copied(DATA / name / "speakers.csv", scratch, n_copies, ["conversation"])
    return ["describe", str(chat), f"--speakers={speakers}"]


def switchboard(scratch: Path, n_copies: int) -> list[str]:
    """Copy Switchboard some times, with other people, and give the arguments that study "um"."""
    folder = DATA / "switchboard"
    talk = copied(folder / "utterances.csv.gz", scratch, n_copies, ["conversation", "speaker"])
    speakers = copied(folder / "speakers.csv", scratch, n_copies, ["speaker"])
    return ["variable", str(talk), f"--speakers={speakers}", "--variants", "um", "uh"]


def many_speakers(scratch: Path) -> list[str]:
    """Make up a corpus of 2,000 speakers, and give the arguments that study "um"."""
    corpus = fillers(MANY_SPEAKERS, seed=0)
    path = scratch / "many_speakers.csv"
    corpus.to_pandas().merge(corpus.to_pandas("speakers")).to_csv(path, index=False)
    return ["variable", str(path), "--variants", "um", "uh"]


def copied(path: Path, scratch: Path, n_copies: int, id_columns: list[str]) -> Path:
    """Write a table some times over, with other ids in each copy."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    copies = [
        table.assign(**{name: table[name] + f"x{number}" for name in id_columns})
        for number in range(n_copies)
    ]
    target = scratch / f"{path.parent.name}{n_copies}-{path.name.removesuffix('.gz')}"
    pd.concat(copies).to_csv(target, index=False)
    return target


def run_command(scratch: Path, arguments: list[str]) -> float:
    """Run a command that writes into `out`, and print and return the CPU seconds that it takes."""
    shutil.rmtree(scratch / "out", ignore_errors=True)
    command = [sys.executable, "-m", "sociolect", *arguments, f"--out={scratch / 'out'}"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = usage.ru_utime + usage.ru_stime
    name = Path(arguments[1]).name
    print(f"{name}: {seconds:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB.", flush=True)
    return seconds


def speed(scratch: Path) -> None:
    """Time each corpus at its own size."""
    for arguments in (
        bangor("siarad", scratch, 1),
        switchboard(scratch, 1),
        many_speakers(scratch),
    ):
        run_command(scratch, arguments)


def growth(scratch: Path) -> None:
    """Time the real corpora at ten times their size."""
    corpora: list[Callable[[int], list[str]]] = [
        lambda n_copies: bangor("siarad", scratch, n_copies),
        lambda n_copies: switchboard(scratch, n_copies),
    ]
    for arguments_for in corpora:
        once = run_command(scratch, arguments_for(1))
        tenfold = run_command(scratch, arguments_for(10))
        print(f"Ten times the corpus takes {tenfold / once:.1f} times as long.", flush=True)


def lme4(scratch: Path) -> None:
    """Fit every table again in R."""
    miami = ["describe", str(DATA / "miami/chat"), f"--speakers={DATA / 'miami/speakers.csv'}"]
    for arguments in (miami, bangor("siarad", scratch, 1), switchboard(scratch, 1)):
        run_command(scratch, arguments)
        start = perf_counter()
        printed = run_model_r(scratch / "out")
        print(f"model.R: {perf_counter() - start:.0f} s.")
        print(differences_from_r(scratch / "out", printed).to_string(), flush=True)


def main(arguments: Sequence[str]) -> None:
    """Run the parts that are named, or all."""
    parts = {"speed": speed, "growth": growth, "lme4": lme4}
    with TemporaryDirectory() as scratch:
        for name in arguments or parts:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
