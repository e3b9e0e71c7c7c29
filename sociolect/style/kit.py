"""Read and write a style kit: the folder of a style analysis's classifiers, pivots and results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from sociolect.errors import SociolectError, format_list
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
    """The saved classifiers, pivot words, split and results of a style analysis.

    A kit's folder can be moved, and holds no pickle. A pivot word is one that the bag-of-words
    classifier needs in order to recognise a style. A scheme is a way of labelling replies with
    styles, such as by the speaker's gender.

    Attributes:
        folder: Where the kit is.
        metrics: The results, as in `metrics.json`.
        results: The same as typed attributes, and in the latest format for an older kit.
        settings: The analysis's settings.
        schemes: Each scheme's styles, by the scheme's name. A classifier's labels index this list.

    Raises:
        SociolectError: If the folder is not a kit, is damaged, or is from a newer version.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / "kit.json").is_file():
            raise SociolectError(f"{folder} is not a style kit. Build one with sociolect styles.")
        manifest = read_json(self.folder / "kit.json")
        self.metrics = read_json(self.folder / "metrics.json")
        self._manifest = KIT.up_to_date(manifest | {"results": self.metrics}, self.folder)
        with self._reporting_damage("metrics.json"):
            self.results = KitResults(**self._manifest["results"])
        with self._reporting_damage("kit.json"):
            self.settings: dict[str, Any] = self._manifest["settings"]
            self.schemes = {
                name: [Style(**style) for style in scheme["styles"]]
                for name, scheme in self._manifest["schemes"].items()
            }

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def warnings(self) -> list[str]:
        """Return the saved style analysis's warnings, such as that a style has few speakers."""
        return self.results.warnings

    @property
    def made_with(self) -> str:
        """Return the version of sociolect that saved this style analysis."""
        return str(self._manifest["sociolect"])

    @property
    def split_rules(self) -> SplitRules:
        """Return the rules that reproduce this analysis's train/validation/test split."""
        return SplitRules(in_file_order=self._manifest["in_file_order"])

    def words(self, text: str) -> list[str]:
        """Split a text into words in the same way as the classifiers' training replies."""
        data = self.settings["data"]
        return segment(text, data["segmentation"], data["punctuation"])

    def pivots(self, scheme: str) -> dict[str, list[Pivot]]:
        """Return the words that the classifier needs to recognise each style, by style code.

        These pivot words are sorted by the number of documents in which they are decisive, highest
        first. `scheme` names the set of styles.

        Example:
            >>> kit.pivots("4-way")["ff"][0].word
            'anyway'
        """
        stored_pivots = self._scheme_entry(scheme)["pivots"]
        with self._reporting_damage("kit.json"):
            return {
                code: [Pivot(**pivot) for pivot in pivots] for code, pivots in stored_pivots.items()
            }

    def classifier(self, scheme: str, name: str = "fasttext") -> Classifier:
        """Load a trained style classifier by its name, for a set of styles such as `4-way`.

        Its `predict` takes documents: the `words` of several replies, joined by spaces.
        """
        file_sizes = self._scheme_entry(scheme)["files"]
        files = [file for file in file_sizes if Path(file).stem == name]
        if not files:
            available = ", ".join(dict.fromkeys(Path(file).stem for file in file_sizes))
            raise SociolectError(f'{self.folder} has no "{name}" classifier. It has: {available}.')
        folder = self.folder / "classifiers" / scheme
        with self._reporting_damage(f"classifiers/{scheme}/{name}"):
            # fastText would load half a file without complaint, or never finish.
            if any((folder / file).stat().st_size != file_sizes[file] for file in files):
                raise ValueError("its size has changed")
            return _LOADERS[name](folder, name)

    def split(self) -> dict[str, str]:
        """Map each conversation to train, val or test; or each speaker, in a split by speaker."""
        with self._reporting_damage("split.parquet"):
            names, parts = pq.read_table(self.folder / "split.parquet").to_pydict().values()
            return dict(zip(names, parts, strict=True))

    def mismatch(self, replies: Replies, scheme: Scheme) -> str | None:
        """Say why these saved classifiers don't match a corpus's replies, or return None.

        The corpus, its train/validation/test split and the styles of `scheme` must be those that
        the classifiers were trained with.
        """
        kit_settings = self.settings["data"]
        for name in ("attribute", "groups", "turns", "segmentation", "split", "seed"):
            requested = getattr(replies.settings, name)
            if kit_settings[name] != requested:
                return f"it was built with data.{name} {kit_settings[name]}, not {requested}"
        if (kit_settings["punctuation"] is False) != (replies.settings.punctuation is False):
            return "it was built with another data.punctuation"
        if self._manifest["fingerprint"] not in (replies.fingerprint, replies.split_fingerprint):
            return "it was built from other files, or read them in another way"
        if scheme.name not in self.schemes:
            return f"it has no {scheme.name} scheme, only {', '.join(self.schemes)}"
        if self.schemes[scheme.name] != scheme.styles:
            kit_styles = format_list(str(style) for style in self.schemes[scheme.name])
            return f"it has other {scheme.name} styles: {kit_styles}"
        with self._reporting_damage("split.parquet"):
            is_same_split = pq.read_table(self.folder / "split.parquet").equals(replies.split())
        return None if is_same_split else "it divided the corpus differently"

    def _scheme_entry(self, name: str) -> Any:
        """Return the saved metadata (from `kit.json`) of one set of style labels, such as `4-way`.

        Raise if the analysis didn't include that set.
        """
        if name not in self.schemes:
            available = ", ".join(self.schemes)
            raise SociolectError(f'{self.folder} has no scheme "{name}". It has: {available}.')
        return self._manifest["schemes"][name]

    @contextmanager
    def _reporting_damage(self, file_name: str) -> Iterator[None]:
        """Turn any error raised in the block into one that says which file is damaged."""
        try:
            yield
        except Exception as error:  # each file format has its own exceptions
            raise SociolectError(f"{self.folder / file_name} is damaged: {error}.") from error


def write_kit(analysis: Analysis, folder: Path) -> StyleKit:
    """Save an analysis's classifiers, pivot words and scores in an empty folder, and open it."""
    schemes = {}
    for scheme in analysis.schemes:
        classifier_folder = folder / "classifiers" / scheme.name
        classifier_folder.mkdir(parents=True)
        for name, classifier in analysis.classifiers[scheme.name].items():
            classifier.save(classifier_folder, name)
        files = sorted(classifier_folder.iterdir())
        pivots = analysis.pivots[scheme.name]
        schemes[scheme.name] = {
            "kind": scheme.kind,
            "styles": _as_dicts(scheme.styles),
            "files": {file.name: file.stat().st_size for file in files},
            "pivots": {code: _as_dicts(words) for code, words in pivots.items()},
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
    """Build a style kit atomically, so that it appears in `folder` only once it is complete.

    A style kit is a folder of trained style classifiers, their key (pivot) words and their scores.

    Args:
        folder: Where the kit goes.
        fill: The function that writes the kit's files into an empty folder.
        keep: If a kit is there already, keep it and build nothing. Otherwise it is moved aside.
        setting: The option that named the folder, for the error message.
    """
    refusal = f"{folder} holds something other than a style kit. Name another {setting}."
    build_folder(folder, fill, marker="kit.json", keep=keep, refusal=refusal)
