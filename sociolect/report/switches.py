"""A switch model's scores beside the baselines', as tables."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console

from sociolect.folders import read_json
from sociolect.report.tables import Table

_MODELS = ("majority", "trees", "model")


def report_switches(folder: Path, show: bool) -> None:
    """Save an evaluation's tables in its folder, and print them."""
    if not (path := folder / "breakdown.json").exists():  # no example was scored
        return
    for table in switch_tables(read_json(path)):
        table.save(folder / "tables")
        if show:
            table.show(Console())


def switch_tables(results: Mapping[str, Any]) -> Iterator[Table]:
    """From `breakdown.json`."""
    whole = results["all"]
    rows = [
        (name, own["accuracy"][0], *own["f1"], *own["average_precision"])
        for name in _MODELS
        for own in [whole[name]]
    ]
    title = f"{whole['examples']:,} examples; 95% intervals from resampling conversations"
    columns = ("", "accuracy", "F1", "F1 low", "F1 high", "AP", "AP low", "AP high")
    yield Table("baselines", title, columns, rows)

    rows = [
        (kind, found["switches"], *found["model"]["f1"], found["trees"]["f1"][0])
        for kind, found in results.items()
    ]
    title = "F1 by kind of boundary"
    yield Table("breakdown", title, ("boundaries", "switches", "F1", "low", "high", "trees"), rows)
