"""`describe` on Siarad: its regression beside R's lme4, and its cost at ten times the size.

It needs Rscript with lme4, as Debian's r-cran-lme4 has it. The R is that of docs/mixing.md.
"""

import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import pandas as pd

from sociolect import describe
from sociolect.statistics.regression import regress

SIARAD = Path(os.environ.get("SOCIOLECT_DATA", "data"), "siarad").absolute()
MANUAL = Path(__file__).parents[1] / "docs/mixing.md"


def against_r(folder: Path) -> None:
    """Fit the default model to utterances.csv in both, and compare estimates and times."""
    found = describe(SIARAD / "chat", SIARAD / "speakers.csv", out=folder / "runs/mixing/siarad")
    start = perf_counter()
    ours = regress(found.mixing_model.formula, found.utterances).effects
    seconds = perf_counter() - start

    program = re.findall(r"```r\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[0]
    timed = re.sub(r"(?ms)^(model <- .*?)\nsummary.*", r"took <- system.time(\1)[[3]]", program)
    timed += "\nwrite.csv(cbind(coef(summary(model)), took))"
    (folder / "fit.R").write_text(timed)
    printed = subprocess.check_output(["Rscript", "fit.R"], cwd=folder, text=True)
    theirs = pd.read_csv(io.StringIO(printed), index_col=0).iloc[1:]
    apart = abs(ours["estimate"].to_numpy() - theirs["Estimate"])
    errors = ours["standard_error"].to_numpy() / theirs["Std. Error"]
    print(f"Estimates differ by up to {apart.max():.5f}.")
    print(f"Our standard errors are {errors.min():.3f} to {errors.max():.3f} of lme4's.")
    took = theirs["took"].iloc[0]
    print(f"Ours {seconds:.1f} s, lme4 {took:.1f} s: {took / seconds:.0f} times as fast.")


def whole_command(folder: Path, times: int) -> float:
    """The seconds that `sociolect describe` takes on some copies of Siarad."""
    (chat := folder / f"chat{times}").mkdir()
    speakers = pd.read_csv(SIARAD / "speakers.csv", dtype=str, keep_default_na=False)
    copies = [
        speakers.assign(conversation=speakers["conversation"] + f"x{n}") for n in range(times)
    ]
    pd.concat(copies).to_csv(table := folder / f"speakers{times}.csv", index=False)
    for path in (SIARAD / "chat").glob("*.cha"):
        for number in range(times):
            shutil.copy(path, chat / f"{path.stem}x{number}.cha")
    command = [sys.executable, "-m", "sociolect", "describe", str(chat), f"--speakers={table}"]
    start = perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = perf_counter() - start
    print(f"{times} × Siarad: {seconds:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB.")
    return seconds


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        once, tenfold = (whole_command(Path(scratch), times) for times in (1, 10))
        print(f"Ten times the corpus takes {tenfold / once:.1f} times as long.")
        against_r(Path(scratch))
