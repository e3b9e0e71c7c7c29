"""The version of everything that sociolect stores, and every migration from an older version.

To change a format, add a migration from its latest version here, which raises its number. What is
on disk is never rewritten: it is brought up to date each time that it is opened.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sociolect.errors import SociolectError
from sociolect.folders import read_yaml
from sociolect.setting_changes import changed_settings, flatten_settings

Stored = dict[str, Any]
IN_A_CHECKPOINT = Path("the checkpoint")  # Lightning gives a DataModule its state without a path
REPLACED_WEIGHTS = "earlier"  # in place of the digest of weights that are gone


@dataclass(frozen=True)
class StoredFormat:
    """One kind of stored thing.

    Attributes:
        name: What messages call it.
        migrations: The first turns version 1 into version 2, and so on. Each is given the content
            and the path that it was read from.
        key: The entry that holds the version.
        began_unnumbered: Whether version 1 had no such entry.
    """

    name: str
    migrations: Sequence[Callable[[Stored, Path], Stored]] = ()
    key: str = "format"
    began_unnumbered: bool = False

    @property
    def version(self) -> int:
        """The version that this release writes."""
        return 1 + len(self.migrations)

    def stamped(self, content: Mapping[str, Any]) -> Stored:
        """Some content with this release's version in it."""
        return {self.key: self.version, **content}

    def up_to_date(self, content: Stored, path: Path) -> Stored:
        """Stored content of any earlier version, as this release would have written it."""
        version = content.get(self.key, 1 if self.began_unnumbered else None)
        if type(version) is not int or version < 1:
            raise SociolectError(f"{path} is damaged, or is not a sociolect {self.name}.")
        if version > self.version:
            raise SociolectError(f"{path} was written by a newer sociolect. Upgrade to open it.")
        try:
            for migrate in self.migrations[version - 1 :]:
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


def _label_head_is_named(checkpoint: Stored, path: Path) -> Stored:
    """Up to version 3, a label model classified the mean of its encoder's states."""
    return checkpoint | {"standard_head": False} if "classes" in checkpoint else checkpoint


def _prompted_state_has_every_key(state: Stored, path: Path) -> Stored:
    """Version 1 gained keys with each release. At first it had only the training conversations.

    Without `told`, a model was told every attribute. Without `content`, it knows its conversations
    by name alone. A label model read its window as one text.
    """
    split = state.get("split") or {}
    if not split and state["trained_on"]:
        split = {"train": state["trained_on"]}
    defaults: Stored = {"told": None, "fold": None, "content": {}, "languages_heard": []}
    return defaults | state | {"split": split, "as_text_pair": False, "overlap_warnings": []}


def _style_state_says_how_it_was_split(state: Stored, path: Path) -> Stored:
    """Version 1 took the conversations in the files' order, and gained keys with each release.

    At first it had only a digest of its test rows, and didn't look for copies. A style could be one
    person's, and codes for genders could be cut into ranges. An export has no corpus at all.
    """
    defaults: Stored = {
        "corpus": None,
        "styles": [],
        "split": None,
        "content": None,
        "inherited": None,
    }
    rules = {
        "in_file_order": True,
        "copies_together": "split" in state,
        "min_people": state.get("fewest_people", 1),
        "cut_into_ranges": any(".." in code for code in state.get("styles", ())),
    }
    return defaults | state | {"rules": rules, "test_digest": state.get("test")}


def knows_its_words(state: Mapping[str, Any]) -> bool:
    """Whether a DataModule's state, of any version, can recognise its corpus under other names."""
    content = state.get("content")
    return bool(content) if isinstance(content, dict) else content is not None


def provenance_from_settings(run: Path, evaluation_settings: Path) -> Stored:
    """The provenance of scores from before version 0.2, which stored none.

    The fit and the evaluation each wrote their settings. Another length of training shows that the
    fit went on after the scores were made.
    """
    record: Stored = {
        "checkpoint": "checkpoints/best.ckpt",
        "weights": None,
        "data": None,
        "changes": [],
    }
    if not ((run / "config.yaml").exists() and evaluation_settings.exists()):
        return record
    fit = read_yaml(run / "config.yaml", as_text=True)
    evaluation = read_yaml(evaluation_settings, as_text=True)
    flat_fit = flatten_settings(fit)
    flat_evaluation = flatten_settings(evaluation)
    lengths = ("trainer.max_epochs", "trainer.max_steps")
    if any(flat_fit.get(key) != flat_evaluation.get(key) for key in lengths):
        record["weights"] = REPLACED_WEIGHTS
    shared_keys = flat_fit.keys() & flat_evaluation.keys()  # a later release has more settings
    record["changes"] = [key for key in changed_settings(fit, evaluation) if key in shared_keys]
    return record


def predictions_up_to_date(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    """Before version 0.3, a switch model's scored predictions had no `cluster`."""
    return [{"cluster": row.get("conversation", "")} | row for row in rows]


def _kit_keeps_the_files_order(kit: Stored, path: Path) -> Stored:
    """Version 2 took the conversations in the files' order."""
    return kit | {"in_file_order": True}


def _label_results_name_their_headline(results: Stored, path: Path) -> Stored:
    """Version 1 had one field less in an attribution, and no choice of the headline score."""
    examples = [
        example | {"grounds": [[*row, None] for row in example["grounds"]]}
        for example in results["examples"]
    ]
    has_auc = any(score == "auc" for _, score, *_ in results["scores"])
    return results | {"examples": examples, "headline": "auc" if has_auc else "accuracy"}


def _label_results_list_rare_classes(results: Stored, path: Path) -> Stored:
    """Version 2 didn't count the people behind a class, so only its labels are counted."""
    rare_classes = [name for name, n_labels, *_ in results["classes"] if 0 < n_labels < 3]
    return results | {"rare_classes": rare_classes}


def _lexicon_lists_rare_words(lexicon: Stored, path: Path) -> Stored:
    """Version 1 gained keys with each release, and didn't count the people who said a word.

    Only a word with under three uses is known to be rare. An export's lexicon stays as it is.
    """
    defaults: Stored = {"hashed": False, "as_spelt": True, "languages": []}
    lexicon = defaults | lexicon
    n_uses = Counter[str]()
    if not lexicon["hashed"]:
        for counts in lexicon["tags"]:
            for word, count in counts.items():
                n_uses[word.lower()] += count
    return lexicon | {"rare_words": [word for word, count in n_uses.items() if count < 3]}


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
    [_checkpoint_holds_its_settings, _checkpoint_knows_its_data, _label_head_is_named],
    key="sociolect_format",
)
EXPORT = StoredFormat(
    "export",
    [
        # Version 2 stores an encoder's weights under the names that transformers gives them.
        lambda manifest, _: manifest | {"renamed": {}},
        # Version 3 may have weights that only transformers needs.
        lambda manifest, _: manifest | {"added": []},
    ],
)
# What a DataModule puts into a checkpoint or an export.
PROMPTED_STATE = StoredFormat("model", [_prompted_state_has_every_key], began_unnumbered=True)
STYLE_STATE = StoredFormat("model", [_style_state_says_how_it_was_split], began_unnumbered=True)
LEXICON = StoredFormat("model", [_lexicon_lists_rare_words], began_unnumbered=True)
KIT = StoredFormat("style kit", [_kit_has_every_key, _kit_keeps_the_files_order])
# Each entry of `breakdown.json` and `families.json`.
ESTIMATES = StoredFormat("table of scores", [_without_narrow_intervals], began_unnumbered=True)
LABEL_RESULTS = StoredFormat(
    "table of a label's scores",
    [_label_results_name_their_headline, _label_results_list_rare_classes],
)
PROVENANCE = StoredFormat("record of scores")
DESCRIPTION = StoredFormat("description")
STUDY = StoredFormat("study")
# Version 2 may have people, annotations and guessed notes.
SNAPSHOT = StoredFormat("corpus", [lambda head, _: head])
