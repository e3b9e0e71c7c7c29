"""`compare`: test whether two runs differ on the same rows."""

from argparse import ArgumentParser
from collections.abc import Sequence

from rich.console import Console

from sociolect.errors import printable
from sociolect.results.tables import PValue, Table
from sociolect.training.compare import compare


def run(command: str, options: Sequence[str]) -> None:
    """Run `sociolect compare`, which tests whether two trained models' scores differ.

    It prints the difference in each score, with its confidence interval and p-value.
    """
    parser = ArgumentParser(f"sociolect {command}", description="Test whether two runs differ.")
    parser.add_argument("run", metavar="RUN", help="a run folder")
    parser.add_argument("other", metavar="OTHER", help="its scores are subtracted from RUN's")
    parser.add_argument(
        "--split",
        choices=("test", "val"),
        help="the part to compare on (default: test, if both runs have been tested)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    arguments = parser.parse_args(options)

    differences = compare(arguments.run, arguments.other, arguments.split)
    if arguments.json:
        print(differences.to_json(orient="index", indent=2, double_precision=15))
        return
    print(printable(f"run:   {arguments.run}"))
    print(printable(f"other: {arguments.other}"))
    title = (
        f"On the {differences.attrs['split']} part's {differences.attrs['resampled']}: "
        "run − other, and its 95% interval; p ignores the seed"
    )
    rows = [(*cells, PValue(p_value)) for *cells, p_value in differences.itertuples(name=None)]
    Table("compare", title, ["score", *differences.columns], rows).show(Console())
