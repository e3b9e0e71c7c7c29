"""The style kit: a folder with an analysis's classifiers, pivots, split and results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from sociolect.errors import SociolectError, listed
from sociolect.folders import read_json
from sociolect.formats import KIT
from sociolect.outputs import build_folder, write_json
from sociolect.packaged import VERSION
from sociolect.style.analysis import Analysis, KitResults
from sociolect.style.classifiers import Classifier
from sociolect.style.classifiers.bow import BagOfWords
from sociolect.style.classifiers.fast import FastText
from sociolect.style.classifiers.neural import NETWORKS, NeuralClassifier
from sociolect.style.pivots import Pivot
from sociolect.style.replies import Replies, SplitRules
from sociolect.style.schemes import Scheme, Style
from sociolect.style.segmentation import segment

__all__ = ["StyleKit"]

_LOADERS: dict[str, Callable[[Path, str], Classifier]] = {
    "bow": BagOfWords.load,
    "fasttext": FastText.load,
    **dict.fromkeys(NETWORKS, NeuralClassifier.load),
}


class StyleKit:
    """Opens a kit. Nothing in one refers to its own path or is pickled.

    Attributes:
        folder: Where the kit is.
        metrics: The results, as in `metrics.json`.
        results: The same as typed attributes, and in the latest format for an older kit.
        settings: The analysis's settings.
        schemes: Each scheme's styles, by its name. A style's place is its label.

    Raises:
        SociolectError: If the folder is no kit, is damaged, or is from a newer version.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / "kit.json").is_file():
            raise SociolectError(f"{folder} is not a style kit. Build one with sociolect styles.")
        manifest = read_json(self.folder / "kit.json")
        self.metrics = read_json(self.folder / "metrics.json")
        self._manifest = KIT.up_to_date(manifest | {"results": self.metrics}, self.folder)
        with self._reading("metrics.json"):
            self.results = KitResults(**self._manifest["results"])
        with self._reading("kit.json"):
            self.settings: dict[str, Any] = self._manifest["settings"]
            self.schemes = {
                name: [Style(**style) for style in scheme["styles"]]
                for name, scheme in self._manifest["schemes"].items()
            }

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def warnings(self) -> list[str]:
        """A sentence for each reason to doubt the results."""
        return self.results.warnings

    @property
    def made_with(self) -> str:
        """The version of sociolect that wrote it."""
        return str(self._manifest["sociolect"])

    @property
    def split_rules(self) -> SplitRules:
        """The rules by which other replies of its corpus get the same split."""
        return SplitRules(in_file_order=self._manifest["in_file_order"])

    def words(self, text: str) -> list[str]:
        """Segment a text as the kit's replies were."""
        data = self.settings["data"]
        return segment(text, data["segmentation"], data["punctuation"])

    def pivots(self, scheme: str) -> dict[str, list[Pivot]]:
        """Each style's pivots, by its code, from the most decisive.

        Example:
            >>> kit.pivots("4-way")["ff"][0].word
            'anyway'
        """
        found = self._scheme(scheme)["pivots"]
        with self._reading("kit.json"):
            return {code: [Pivot(**pivot) for pivot in words] for code, words in found.items()}

    def classifier(self, scheme: str, name: str = "fasttext") -> Classifier:
        """Load a classifier. It reads documents of pooled replies: `words`, joined by spaces."""
        sizes = self._scheme(scheme)["files"]
        if not (files := [file for file in sizes if Path(file).stem == name]):
            known = ", ".join(dict.fromkeys(Path(file).stem for file in sizes))
            raise SociolectError(f'{self.folder} has no "{name}" classifier. It has: {known}.')
        folder = self.folder / "classifiers" / scheme
        with self._reading(f"classifiers/{scheme}/{name}"):
            # fastText would load half a file without complaint, or never finish.
            if any((folder / file).stat().st_size != sizes[file] for file in files):
                raise ValueError("its size has changed")
            return _LOADERS[name](folder, name)

    def split(self) -> dict[str, str]:
        """Each conversation's part, or each speaker's if the split was by speaker."""
        with self._reading("split.parquet"):
            columns = pq.read_table(self.folder / "split.parquet").to_pydict().values()
            return dict(zip(*columns, strict=True))

    def mismatch(self, replies: Replies, scheme: Scheme) -> str | None:
        """Why this kit isn't of these replies, split and labelled in this way; None if it is."""
        for name in ("attribute", "groups", "turns", "segmentation", "split", "seed"):
            ours, theirs = self.settings["data"][name], getattr(replies.settings, name)
            if ours != theirs:
                return f"it was built with data.{name} {ours}, not {theirs}"
        if (self.settings["data"]["punctuation"] is False) != (
            replies.settings.punctuation is False
        ):
            return "it was built with another data.punctuation"
        if self._manifest["fingerprint"] not in (replies.fingerprint, replies.split_fingerprint):
            return "it was built from other files, or read them in another way"
        if scheme.name not in self.schemes:
            return f"it has no {scheme.name} scheme, only {', '.join(self.schemes)}"
        if self.schemes[scheme.name] != scheme.styles:
            return (
                f"it has other {scheme.name} styles: {listed(map(str, self.schemes[scheme.name]))}"
            )
        with self._reading("split.parquet"):
            same = pq.read_table(self.folder / "split.parquet").equals(replies.split())
        return None if same else "it divided the corpus differently"

    def _scheme(self, name: str) -> Any:
        if name not in self.schemes:
            known = ", ".join(self.schemes)
            raise SociolectError(f'{self.folder} has no scheme "{name}". It has: {known}.')
        return self._manifest["schemes"][name]

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each format raises its own
            raise SociolectError(f"{self.folder / name} is damaged: {error}.") from error


def write_kit(analysis: Analysis, folder: Path) -> StyleKit:
    """Write an analysis into an empty folder."""
    schemes = {}
    for scheme in analysis.schemes:
        home = folder / "classifiers" / scheme.name
        home.mkdir(parents=True)
        for name, classifier in analysis.classifiers[scheme.name].items():
            classifier.save(home, name)
        schemes[scheme.name] = {
            "kind": scheme.kind,
            "styles": _as_dicts(scheme.styles),
            "files": {file.name: file.stat().st_size for file in sorted(home.iterdir())},
            "pivots": {c: _as_dicts(words) for c, words in analysis.pivots[scheme.name].items()},
        }
    pq.write_table(analysis.replies.split(), folder / "split.parquet")
    write_json(folder / "metrics.json", asdict(analysis.results))
    manifest = {
        "sociolect": VERSION,
        "settings": asdict(analysis.settings),
        "fingerprint": analysis.replies.fingerprint,
        "in_file_order": analysis.replies.rules.in_file_order,
        "schemes": schemes,
    }
    write_json(folder / "kit.json", KIT.stamped(manifest))
    return StyleKit(folder)


def _as_dicts(records: Sequence[Style] | Sequence[Pivot]) -> list[dict[str, object]]:
    return [record._asdict() for record in records]


def build_kit(folder: Path, fill: Callable[[Path], object], *, keep: bool, setting: str) -> None:
    """Have `fill` write a kit, which appears in `folder` only once it is whole.

    Args:
        folder: Where the kit goes.
        fill: Writes into an empty folder.
        keep: Build nothing if a kit is there. Otherwise that one is moved aside.
        setting: What named the folder, for an error.
    """
    refusal = f"{folder} holds something other than a style kit. Name another {setting}."
    build_folder(folder, fill, marker="kit.json", keep=keep, refusal=refusal)
