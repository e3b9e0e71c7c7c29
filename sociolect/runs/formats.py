"""The version of everything that sociolect stores, and how each older version is read.

To change a format, add a migration from its latest version here, which raises its number. What is
on disk is never rewritten: it is brought up to date each time that it is opened.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sociolect.errors import SociolectError

Stored = dict[str, Any]


@dataclass(frozen=True)
class Format:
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
        for migrate in self.migrations[found - 1 :]:
            content = migrate(content, path)
        return content | {self.key: self.version}


def _run_names_its_task(facts: Stored, path: Path) -> Stored:
    """In version 1, a run's task showed only in a setting that its model had."""
    import yaml

    tasks = {"encoder": "switch", "decoding": "generator", "network": "classifier"}
    try:
        model = yaml.safe_load(path.with_name("config.yaml").read_bytes())["model"]["init_args"]
    except (OSError, yaml.YAMLError, KeyError, TypeError):  # whoever needs the file will say so
        model = {}
    return facts | {"task": next((task for key, task in tasks.items() if key in model), None)}


def _checkpoint_holds_its_settings(checkpoint: Stored, path: Path) -> Stored:
    """In version 1, only the run folder had the settings, and the data's state had no split."""
    names = ("SwitchWindows", "SwitchStreams", "StyleDocuments", "StylePairs")
    data_key = next((name for name in names if name in checkpoint), None)
    return checkpoint | {"settings": None, "task": None, "data_key": data_key}


RUN = Format("run", [_run_names_its_task])
CHECKPOINT = Format("checkpoint", [_checkpoint_holds_its_settings], key="sociolect_format")
EXPORT = Format("export")
KIT = Format("style kit")
DESCRIPTION = Format("description")
STUDY = Format("study")
SNAPSHOT = Format("corpus")
