"""Find how the listener changes a reply, and keep the result as a style kit."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from sociolect.errors import SociolectError
from sociolect.recipes import Layer, find_config, read_config
from sociolect.report import styles
from sociolect.report.tables import as_html
from sociolect.style.analysis import analyse
from sociolect.style.kit import StyleKit, build_kit, write_kit
from sociolect.style.settings import StyleSettings
from sociolect.workflows.messages import own_messages
from sociolect.workflows.settings import BriefParser, config_errors

if TYPE_CHECKING:
    from pandas import DataFrame


class StyleAnalysis(StyleKit):
    """A style kit with its results as tables. A notebook shows the main ones."""

    @property
    def finding(self) -> str:
        """Whether the listener matters, in sentences to quote."""
        return styles.finding(self)

    @property
    def tables(self) -> dict[str, "DataFrame"]:
        """Every table of the kit's `tables` folder, by its name, such as `f1` or `pivots-4-way`."""
        return {table.name: table.to_pandas() for table in styles.all_tables(self)}

    def __repr__(self) -> str:
        return f"<Style kit in {self.folder}. {' Warning: '.join([self.finding, *self.warnings])}>"

    def _repr_html_(self) -> str:
        return as_html(
            [
                *(f"Warning: {text}" for text in self.warnings),
                self.finding,
                *styles.main_tables(self),
            ]
        )


@own_messages()
def analyse_styles(recipe: Layer, *overrides: Layer) -> StyleAnalysis:
    """Train the style classifiers, find pivot words, and test whether the listener matters.

    Args:
        recipe: A style recipe's file, or its settings.
        overrides: More files, or settings by their dotted keys, as `{"classifiers": ["bow"]}`.
            `out` names the kit's folder, which is `runs/kits/<recipe>` by default.

    Raises:
        SociolectError: If a setting or the corpus is wrong.

    Example:
        >>> kit = sociolect.analyse_styles("configs/style/sample.yaml", {"out": "runs/kits/mine"})
        >>> print(kit.finding)
        Replies differ by the listener's gender among women (p = ...
    """
    parser, layers = style_parser(), style_layers([recipe, *overrides])
    given = parser.merge(layers)
    with config_errors():
        built = parser.instantiate(given)
    settings = StyleSettings(**{field.name: built[field.name] for field in fields(StyleSettings)})
    name = next((layer.stem for layer in layers if isinstance(layer, Path)), "default")
    out = Path(given.pop("out") or f"runs/kits/{name}").expanduser()

    def fill(draft: Path) -> None:
        styles.save_tables(write_kit(analyse(settings), draft))
        (draft / "config.yaml").write_text(parser.dump(given), encoding="utf-8")

    build_kit(out, fill, keep=False, setting="--out")
    return StyleAnalysis(out)


def style_parser() -> BriefParser:
    """What checks a style recipe's settings."""
    parser = BriefParser(
        prog="sociolect styles",
        description="Find how the listener changes a reply, and write a style kit.",
        parser_mode="omegaconf+",
    )
    parser.add_argument("-c", "--config", action="config", help="recipes; later ones override")
    parser.add_argument("--out", type=str | None, help="the kit's folder: runs/kits/RECIPE")
    parser.add_class_arguments(StyleSettings)
    return parser


def style_layers(layers: Sequence[Layer]) -> list[Layer]:
    """The same layers with their files found, unless one is a recipe for `fit`."""
    found = [one if isinstance(one, Mapping) else find_config(Path(one)) for one in layers]
    for file in found:
        if isinstance(file, Path) and "model" in read_config(file):
            raise SociolectError(f"{file} has a model, so it is a recipe for fit, not for styles.")
    return [*found]
