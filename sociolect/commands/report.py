"""`report`: one HTML page about a run, a style kit or a study."""

import logging
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.imports import quick_imports
from sociolect.errors import SociolectError
from sociolect.folders import replacing
from sociolect.inference.runs import Run
from sociolect.report.page import Page, render
from sociolect.studies.trials import is_study, open_study

log = logging.getLogger(__name__)


def run(command: str, options: Sequence[str]) -> None:
    """Write the page, and say where it is."""
    parser = ArgumentParser(f"sociolect {command}", description="Write a page that works offline.")
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run, a style kit or a study")
    parser.add_argument("--out", type=Path, metavar="FILE", help="by default, DIR/report.html")
    given = parser.parse_args(options)
    print(f"Report: {write_report(given.folder.expanduser(), given.out)}")


def write_report(folder: Path, out: Path | None = None) -> Path:
    """Write a folder's page, and return its path."""
    folder = folder.parent if folder.is_file() else folder
    out = out or folder
    out = out / "report.html" if out.is_dir() else out
    page = render(_page(folder))
    with replacing(out) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace", newline="\n")
    return out


def _page(folder: Path) -> Page:
    """Each kind imports its own libraries, which takes a while."""
    if is_study(folder):
        from sociolect.report.pages.studies import study_page

        return study_page(open_study(folder))
    if (folder / "kit.json").exists():
        from sociolect.report.pages.kits import kit_page
        from sociolect.style.kit import StyleKit

        return kit_page(StyleKit(folder))
    if not (found := Run.open(folder)):
        latest = Run.latest(folder)
        hint = f" The latest run in it is {latest.folder}." if latest else ""
        raise SociolectError(f"{folder} is not a run, a style kit or a study.{hint}")
    with quick_imports():
        from sociolect.commands.quiet import quiet_libraries
        from sociolect.report.pages.runs import run_page

    _evaluate(found)
    with quiet_libraries():
        return run_page(found)


def _evaluate(found: Run) -> None:
    """Validate a run that has no predictions yet. The test split is left for its user to score."""
    if found.metrics().keys() & {"validate", "test"}:
        return
    if "fit" not in found.metrics():
        raise SociolectError(f"{found.folder} has no scores yet. Let its fit finish.")
    from sociolect.commands import trainer

    log.info("This run has no predictions yet, so it is validated first.")
    try:
        trainer.run("validate", ["--config", str(found.config), "--verbose=false"])
    except SociolectError as error:
        log.warning(f"The report has only the fit's scores: {error}")
