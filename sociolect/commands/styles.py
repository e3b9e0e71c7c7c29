"""`styles`: find how the listener changes a reply, and write a style kit."""

from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path

from rich.console import Console

from sociolect.commands.configs import locate_configs
from sociolect.commands.hints import tensorboard_command
from sociolect.commands.neural import tune_network
from sociolect.commands.parser import BriefParser, config_errors
from sociolect.commands.quiet import quiet_libraries
from sociolect.errors import SociolectError
from sociolect.recipes import read_config
from sociolect.report.styles import finding, main_tables, save_tables
from sociolect.style.analysis import TUNERS, analyse
from sociolect.style.classifiers.networks import NETWORKS
from sociolect.style.kit import StyleKit, build_kit, write_kit
from sociolect.style.settings import StyleSettings


def run(command: str, options: Sequence[str]) -> None:
    """Analyse a corpus, and print the main results."""
    kit = build(options)
    console = Console()
    for table in main_tables(kit):
        table.show(console)
    print(f"\n{finding(kit)}\n")
    print(f"Style kit:   {kit.folder}")
    print(f"All tables:  {kit.folder / 'tables'}, or: {tensorboard_command(kit.folder)}")


def build(options: Sequence[str]) -> StyleKit:
    """Write the kit that these options describe."""
    options, configs = locate_configs(options)
    if not options:
        raise SociolectError("styles needs --config FILE. See sociolect styles --help.")
    if for_fit := [config for config in configs if "model" in read_config(config)]:
        raise SociolectError(
            f"{for_fit[0]} has a model, so it is a recipe for fit, not for styles."
        )
    parser = BriefParser(
        prog="sociolect styles",
        description="Find how the listener changes a reply, and write a style kit.",
        parser_mode="omegaconf+",
    )
    parser.add_argument("-c", "--config", action="config", help="recipes; later ones override")
    parser.add_argument("--out", type=str | None, help="the kit's folder: runs/kits/RECIPE")
    parser.add_class_arguments(StyleSettings)
    with quiet_libraries():
        with config_errors():
            given = parser.parse_args(options)
            built = parser.instantiate(given)
        settings = StyleSettings(
            **{field.name: built[field.name] for field in fields(StyleSettings)}
        )
        out = Path(given.pop("out") or f"runs/kits/{configs[0].stem if configs else 'default'}")
        tuners = TUNERS | {str(name): partial(tune_network, name) for name in NETWORKS}

        def fill(draft: Path) -> None:
            save_tables(write_kit(analyse(settings, tuners), draft))
            (draft / "config.yaml").write_text(parser.dump(given), encoding="utf-8")

        build_kit(out.expanduser(), fill, keep=False, setting="--out")
    return StyleKit(out.expanduser())
