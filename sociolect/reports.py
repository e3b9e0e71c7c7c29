"""Write one HTML page about a run, a style kit or a study."""

from os import PathLike
from pathlib import Path

from sociolect.errors import SociolectError
from sociolect.folders import REPORT, REPORT_WITHOUT_TEXT
from sociolect.messages import show_sociolect_logs
from sociolect.outputs import check_safe_to_write, write_text
from sociolect.results.analysis import DESCRIPTION_FILE, Analysis
from sociolect.results.page import Page, render
from sociolect.runs.folder import RunFolder
from sociolect.studies.trials import is_study, open_study


@show_sociolect_logs()
def write_report(
    subject: str | PathLike[str] | Analysis,
    out: str | PathLike[str] | None = None,
    *,
    no_talk: bool = False,
    device: str = "auto",
) -> Path:
    """Write a self-contained HTML report of a training run or an analysis, and return its path.

    A run with no predictions yet is validated first. Its test split is left for you to score.

    Args:
        subject: A run, a style kit (trained style classifiers and pivot words) or a study (a set of
            runs to compare), or its folder; or a result of `describe` or `variable`.
        out: The page's file; by default, `report.html` in that folder.
        no_talk: Leave out every transcript, and every name or attribute of any one person. The
            file is then `report-no-talk.html`.
        device: Where a run's model explains its examples; `auto` is a GPU if there is one.

    Example:
        >>> print(sociolect.write_report(run))
        runs/trees/version_0/report.html
    """
    out = Path(out).expanduser() if out else None
    if out:
        _check_output_path(out)
    name = REPORT_WITHOUT_TEXT if no_talk else REPORT
    if isinstance(subject, str | PathLike):
        scored_in: RunFolder | None = getattr(subject, "scored_in", None)
        folder = scored_in.folder if scored_in else Path(subject).expanduser()
        if folder.is_file():
            folder = folder.parent
        if (folder / DESCRIPTION_FILE).exists():
            return _write_page(out or folder, name, _read_saved_page(folder / name))
        page = _build_page(folder, device)
    else:
        folder = subject.folder or Path()
        page = subject.page()
    if no_talk:
        page = page.without_talk()
    return _write_page(out or folder, name, render(page))


def _read_saved_page(path: Path) -> str:
    """Read the HTML report that `describe` or `variable` saved, or raise if it is missing."""
    if not path.exists():
        raise SociolectError(f"{path.parent} has no {path.name}. Run describe or variable again.")
    return path.read_text("utf-8")


def _check_output_path(out: Path) -> None:
    """Raise unless `out` is a folder, or an HTML file that may be written."""
    if out.is_dir():
        return
    check_safe_to_write(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise SociolectError(f"{out}: give the report a file name that ends in .html.")


def _write_page(out: Path, name: str, html: str) -> Path:
    """Write HTML to the file `out`, or to `out/name` if `out` is a folder, and return the path."""
    path = out / name if out.is_dir() else out
    write_text(path, html)
    return path


def _build_page(folder: Path, device: str) -> Page:
    """Build the report for a folder: a study of several runs, style classifiers, or one run.

    Each kind's code is slow to import, so it is imported only when needed.
    """
    if is_study(folder):
        from sociolect.studies.page import study_page

        return study_page(open_study(folder))
    if (folder / "kit.json").exists():
        from sociolect.style.kit import StyleKit
        from sociolect.style.page import kit_page

        return kit_page(StyleKit(folder))
    run = RunFolder.open(folder)
    if not run:
        latest = RunFolder.latest(folder)
        hint = f" The latest run in it is {latest.folder}." if latest else ""
        raise SociolectError(f"{folder} is not a run, a style kit or a study.{hint}")
    from sociolect.training.page import run_page

    return run_page(run, device)
