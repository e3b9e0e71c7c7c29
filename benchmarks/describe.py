"""`describe` on Siarad and `variable` on Switchboard: beside R's lme4, and at ten times the size.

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

from sociolect import describe, variable
from sociolect.statistics.regression import regress

SIARAD = Path(os.environ.get("SOCIOLECT_DATA", "data"), "siarad").absolute()
SWITCHBOARD = SIARAD.with_name("switchboard")
MANUAL = Path(__file__).parents[1] / "docs/mixing.md"


def against_r(folder: Path) -> None:
    """Fit the default models to their rows in both, and compare estimates and times."""
    found = describe(SIARAD / "chat", SIARAD / "speakers.csv", out=folder / "runs/mixing/siarad")
    program = re.findall(r"```r\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[0]
    compare(folder, found.mixing_model.formula, found.utterances, program)

    tables = SWITCHBOARD / "utterances.csv.gz", SWITCHBOARD / "speakers.csv"
    um = variable(*tables, variants=["um", "uh"], out=folder / "um")
    formula = re.sub(r"\w*birth_year", r"I((\g<0> - 1950) / 10)", um.model.formula)
    # At its default tolerance, lme4 stops short here. Adding up the tokens only makes it quicker.
    program = f"""library(lme4)
tokens <- transform(read.csv("um/tokens.csv"), um = variant == "um", uh = variant == "uh")
rows <- aggregate(cbind(um, uh) ~ speaker + partner + conversation + gender + birth_year +
  partner_gender + partner_birth_year, tokens, sum)
model <- glmer(cbind(um, uh) ~ {formula.partition("~")[2]}, data = rows, family = binomial,
  control = glmerControl("bobyqa", tolPwrss = 1e-13))
summary(model)"""
    compare(folder, formula, um.tokens, program)


def compare(folder: Path, formula: str, rows: pd.DataFrame, program: str) -> None:
    """Fit a formula, and run a program that fits it in R."""
    start = perf_counter()
    ours = regress(formula, rows).effects
    seconds = perf_counter() - start
    timed = re.sub(r"(?ms)^(model <- .*?)\nsummary.*", r"took <- system.time(\1)[[3]]", program)
    timed += "\nwrite.csv(cbind(coef(summary(model)), took))"
    (folder / "fit.R").write_text(timed)
    printed = subprocess.check_output(["Rscript", "fit.R"], cwd=folder, text=True)
    theirs = pd.read_csv(io.StringIO(printed), index_col=0).iloc[1:]
    apart = abs(ours["estimate"].to_numpy() - theirs["Estimate"])
    errors = ours["standard_error"].to_numpy() / theirs["Std. Error"]
    print(f"{formula}\nEstimates differ by up to {apart.max():.5f}.")
    print(f"Our standard errors are {errors.min():.3f} to {errors.max():.3f} of lme4's.")
    took = theirs["took"].iloc[0]
    print(f"Ours {seconds:.1f} s, lme4 {took:.1f} s: {took / seconds:.0f} times as fast.")


def siarad(folder: Path, times: int) -> list[str]:
    """Copy Siarad some times, and give the arguments that describe the copies."""
    (chat := folder / f"chat{times}").mkdir()
    for path in (SIARAD / "chat").glob("*.cha"):
        for number in range(times):
            shutil.copy(path, chat / f"{path.stem}x{number}.cha")
    table = copied(SIARAD / "speakers.csv", folder, times, ["conversation"])
    return ["describe", str(chat), f"--speakers={table}"]


def switchboard(folder: Path, times: int) -> list[str]:
    """Copy Switchboard some times, with other people, and give the arguments that study "um"."""
    talk = copied(SWITCHBOARD / "utterances.csv.gz", folder, times, ["conversation", "speaker"])
    table = copied(SWITCHBOARD / "speakers.csv", folder, times, ["speaker"])
    return ["variable", str(talk), f"--speakers={table}", "--variants", "um", "uh"]


def copied(path: Path, folder: Path, times: int, ids: list[str]) -> Path:
    """Write a table some times over, with other ids in each copy."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    copy = folder / f"{path.parent.name}{times}-{path.name.removesuffix('.gz')}"
    for number in range(times):
        own = table.assign(**{name: table[name] + f"x{number}" for name in ids})
        own.to_csv(copy, mode="a", header=not number, index=False)
    return copy


def whole_command(folder: Path, arguments: list[str]) -> float:
    """The seconds that a command takes."""
    command, quiet = [sys.executable, "-m", "sociolect", *arguments], subprocess.DEVNULL
    start = perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = perf_counter() - start
    print(
        f"{Path(arguments[1]).name}: {seconds:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB.", flush=True
    )
    return seconds


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        scratch = Path(name)
        for corpus in (siarad, switchboard):
            once, tenfold = (whole_command(scratch, corpus(scratch, times)) for times in (1, 10))
            print(f"Ten times the corpus takes {tenfold / once:.1f} times as long.", flush=True)
        against_r(scratch)
