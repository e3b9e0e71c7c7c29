"""Time `describe` and `variable`, and check that each `model.R` gives their tables.

Usage: python -m benchmarks.describe [speed] [growth] [lme4]

`speed` times Siarad, Switchboard and 2,000 made-up speakers, in CPU seconds. `growth` times the
first two at ten times their size. `lme4` runs each `model.R` of Miami, Siarad and Switchboard; it
needs Rscript with lme4, as Debian's r-cran-lme4 has it. With no argument, all three run.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

from benchmarks.worlds import World, make_filler_corpus
from sociolect.corpora.downloads import data_folder

# Each of 2,000 people has six conversations of ten tokens, which makes 60,000 tokens.
MANY_SPEAKERS = World(
    people=2000, rounds=6, typical_utterances=0, planted={"gender": -1, "partner_habit": 0.4}
)


def run_model_r(folder: Path) -> str:
    """Run an output folder's `model.R`, and return what it prints."""
    command = ["Rscript", "model.R"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def differences_from_r(folder: Path, r_output: str) -> pd.DataFrame:
    """Compare what an output folder's `model.R` printed with the folder's regression tables.

    Returns:
        For each table, its numbers of estimates and tests, and the largest difference in each.
    """
    rows = {}
    for section in r_output.split("==== tables/")[1:]:
        name, _, text = section.partition(" ====\n")
        fixed_effects_text, _, later_text = text.partition(" Groups ")
        _, _, tests_text = later_text.partition("chi_square")
        r_estimates = re.findall(r" (-?\d\S*) +\d\S*$", fixed_effects_text, re.MULTILINE)
        r_chi_squares = re.findall(r"(\S+) +\d+$", tests_text, re.MULTILINE)

        table = pd.read_csv(folder / "tables" / f"{name}.csv")
        estimate_column = "log odds" if "log odds" in table else "estimate"
        has_estimate = table["SE"].notna() | (table["factor"] == "intercept")
        estimates = table.loc[has_estimate, estimate_column].to_numpy()
        chi_squares = table["chi-square"].dropna().to_numpy()

        # A table leaves out the estimates that it withholds, so each is paired with R's nearest.
        estimate_differences = np.abs(estimates[:, None] - np.array(r_estimates, float)).min(axis=1)
        chi_square_differences = np.abs(chi_squares - np.array(r_chi_squares, float))
        rows[name] = {
            "estimates": len(estimates),
            "estimate difference": estimate_differences.max(),
            "tests": len(chi_squares),
            "chi-square difference": chi_square_differences.max(initial=0),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def prepare_siarad(scratch: Path, n_copies: int) -> list[str]:
    """Write some copies of Siarad, and return the command's arguments that describe them."""
    source = data_folder() / "siarad"
    transcripts = scratch / f"siarad{n_copies}"
    transcripts.mkdir(exist_ok=True)
    for path in (source / "chat").glob("*.cha"):
        for number in range(n_copies):
            shutil.copy(path, transcripts / f"{path.stem}x{number}.cha")
    speakers = write_copies(source / "speakers.csv", scratch, n_copies, id_columns=["conversation"])
    return ["describe", str(transcripts), f"--speakers={speakers}"]


def prepare_switchboard(scratch: Path, n_copies: int) -> list[str]:
    """Write some copies of Switchboard, and return the arguments that study "um" in them.

    Each copy has its own speakers.
    """
    source = data_folder() / "switchboard"
    utterances = write_copies(
        source / "utterances.csv.gz", scratch, n_copies, id_columns=["conversation", "speaker"]
    )
    speakers = write_copies(source / "speakers.csv", scratch, n_copies, id_columns=["speaker"])
    return ["variable", str(utterances), f"--speakers={speakers}", "--variants", "um", "uh"]


def prepare_many_speakers(scratch: Path) -> list[str]:
    """Write a made-up corpus of 2,000 speakers, and return the arguments that study "um" in it."""
    corpus = make_filler_corpus(MANY_SPEAKERS, seed=0)
    path = scratch / "many_speakers.csv"
    corpus.to_pandas().merge(corpus.to_pandas("speakers")).to_csv(path, index=False)
    return ["variable", str(path), "--variants", "um", "uh"]


def write_copies(path: Path, scratch: Path, n_copies: int, id_columns: Sequence[str]) -> Path:
    """Write a table's rows several times into one new file, with other ids in each copy."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    copies = []
    for number in range(n_copies):
        new_ids = {column: table[column] + f"x{number}" for column in id_columns}
        copies.append(table.assign(**new_ids))
    target = scratch / f"{path.parent.name}{n_copies}-{path.name.removesuffix('.gz')}"
    pd.concat(copies).to_csv(target, index=False)
    return target


def time_command(scratch: Path, arguments: Sequence[str]) -> float:
    """Run a sociolect command, print its CPU seconds and peak memory, and return the seconds.

    The command writes into the folder `out` of `scratch`.
    """
    corpus_name = Path(arguments[1]).name
    shutil.rmtree(scratch / "out", ignore_errors=True)
    command = [sys.executable, "-m", "sociolect", *arguments, f"--out={scratch / 'out'}"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"This command failed: {' '.join(command)}")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{corpus_name}: {seconds:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB.", flush=True)
    return seconds


def time_each_corpus(scratch: Path) -> None:
    """Time the analysis of each corpus at its own size."""
    time_command(scratch, prepare_siarad(scratch, n_copies=1))
    time_command(scratch, prepare_switchboard(scratch, n_copies=1))
    time_command(scratch, prepare_many_speakers(scratch))


def time_tenfold_growth(scratch: Path) -> None:
    """Time the analysis of each real corpus at its own size, and at ten times that."""
    for prepare in (prepare_siarad, prepare_switchboard):
        seconds = time_command(scratch, prepare(scratch, n_copies=1))
        tenfold_seconds = time_command(scratch, prepare(scratch, n_copies=10))
        ratio = tenfold_seconds / seconds
        print(f"Ten times the corpus takes {ratio:.1f} times as long.", flush=True)


def compare_with_lme4(scratch: Path) -> None:
    """Fit the real corpora's regressions again in R, and print how far the figures differ."""
    miami = data_folder() / "miami"
    commands = [
        ["describe", str(miami / "chat"), f"--speakers={miami / 'speakers.csv'}"],
        prepare_siarad(scratch, n_copies=1),
        prepare_switchboard(scratch, n_copies=1),
    ]
    for arguments in commands:
        time_command(scratch, arguments)
        start = perf_counter()
        r_output = run_model_r(scratch / "out")
        print(f"model.R: {perf_counter() - start:.0f} s.")
        print(differences_from_r(scratch / "out", r_output).to_string(), flush=True)


def main(arguments: Sequence[str]) -> None:
    """Run the parts of the benchmark that the arguments name, or all of them."""
    parts = {"speed": time_each_corpus, "growth": time_tenfold_growth, "lme4": compare_with_lme4}
    with TemporaryDirectory() as scratch:
        for name in arguments or parts:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
