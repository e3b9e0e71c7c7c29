"""The version of everything that sociolect stores, and every migration from an older version.

To change a format, add a migration from its latest version here, which raises its number. What is
on disk is never rewritten: it is brought up to date each time that it is opened.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sociolect.errors import SociolectError
from sociolect.folders import read_yaml

Stored = dict[str, Any]


@dataclass(frozen=True)
class StoredFormat:
    """One kind of stored thing.

    Attributes:
        name: What messages call it.
        migrations: The first turns version 1 into version 2, and so on. Each is given the content
            and the path that it was read from.
        key: The entry that holds the version.
    """

    name: str
    migrations: Sequence[Callable[[Stored, Path], Stored]] = ()
    key: str = "format"

    @property
    def version(self) -> int:
        """The version that this release writes."""
        return 1 + len(self.migrations)

    def stamped(self, content: Mapping[str, Any]) -> Stored:
        """Some content with this release's version in it."""
        return {self.key: self.version, **content}

    def up_to_date(self, content: Stored, path: Path) -> Stored:
        """Stored content of any earlier version, as this release would have written it."""
        found = content.get(self.key)
        if type(found) is not int or found < 1:
            raise SociolectError(f"{path} is damaged, or is not a sociolect {self.name}.")
        if found > self.version:
            raise SociolectError(f"{path} was written by a newer sociolect. Upgrade to open it.")
        try:
            for migrate in self.migrations[found - 1 :]:
                content = migrate(content, path)
        except (KeyError, TypeError) as error:
            raise SociolectError(f"{path} is damaged: it lacks {error}.") from error
        return content | {self.key: self.version}


def _run_names_its_task(facts: Stored, path: Path) -> Stored:
    """In version 1, a run's task showed only in a setting that its model had."""
    tasks = {"encoder": "switch", "decoding": "generator", "network": "classifier"}
    try:
        model = read_yaml(path.with_name("config.yaml"))["model"]["init_args"]
    except (SociolectError, KeyError, TypeError):  # whoever needs the file will say so
        model = {}
    return facts | {"task": next((task for key, task in tasks.items() if key in model), None)}


def _checkpoint_holds_its_settings(checkpoint: Stored, path: Path) -> Stored:
    """In version 1, only the run folder had the settings, and the data's state had no split."""
    names = ("SwitchWindows", "SwitchStreams", "StyleDocuments", "StylePairs")
    data_key = next((name for name in names if name in checkpoint), None)
    return checkpoint | {"settings": None, "task": None, "data_key": data_key}


def _checkpoint_knows_its_data(checkpoint: Stored, path: Path) -> Stored:
    """Version 2 knew its conversations only by name, and only its run had their fingerprint."""
    return checkpoint | {"fingerprint": None}


def _kit_has_every_key(kit: Stored, path: Path) -> Stored:
    """Version 1 gained keys unannounced, had too narrow intervals, and tested with a classifier."""
    settings = {"controls": [], **kit["settings"]}
    settings["data"] = {"punctuation": None, **settings["data"]}
    results = dict(kit["results"])
    results["f1_interval"] = {
        scheme: dict.fromkeys(own, (None, None)) for scheme, own in results["f1_interval"].items()
    }
    p = results.pop("listener", {}).get("p")
    warnings = [text for text in results.get("warnings", []) if "classifier's test" not in text]
    if p is not None and "contrast" not in results:
        warnings.append(
            f"This kit's only test of the listener is a classifier's (p = {p:.3f}), which has no "
            "controls. Don't report it: run styles again, for the listener contrast."
        )
    return kit | {"settings": settings, "results": results | {"warnings": warnings}}


def _without_narrow_intervals(entry: Stored, path: Path) -> Stored:
    """Version 1's intervals were a bootstrap's quantiles, which cover too seldom to be shown."""

    def withheld(value: object) -> object:
        if isinstance(value, dict):
            return {name: withheld(own) for name, own in value.items()}
        return [value[0], None, None] if isinstance(value, list) else value

    return {name: withheld(value) for name, value in entry.items()}


RUN = StoredFormat("run", [_run_names_its_task])
CHECKPOINT = StoredFormat(
    "checkpoint",
    [_checkpoint_holds_its_settings, _checkpoint_knows_its_data],
    key="sociolect_format",
)
# Version 2 stores an encoder's weights under the names that transformers gives them.
EXPORT = StoredFormat("export", [lambda manifest, _: manifest | {"renamed": {}}])
KIT = StoredFormat("style kit", [_kit_has_every_key])
# Each entry of `breakdown.json` and `families.json`. Version 1 carried no number.
ESTIMATES = StoredFormat("table of scores", [_without_narrow_intervals])
LABEL_RESULTS = StoredFormat("table of a label's scores")
PROVENANCE = StoredFormat("record of scores")
DESCRIPTION = StoredFormat("description")
STUDY = StoredFormat("study")
# Version 2 may have people, annotations and guessed notes.
SNAPSHOT = StoredFormat("corpus", [lambda head, _: head])
