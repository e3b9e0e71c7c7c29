"""Define the settings of a style analysis: which replies to study, and how."""

from dataclasses import dataclass, field
from typing import Literal

from sociolect.corpora.pairs import WhichTurns
from sociolect.corpora.reading import CorpusSettings
from sociolect.corpora.tables import column_name
from sociolect.errors import SociolectError, check_at_least

Segmentation = Literal["given", "jieba", "words", "characters"]
SchemeKind = Literal["speaker", "unordered pair", "ordered pair"]
SchemeName = Literal["2-way", "3-way", "4-way", "speaker", "unordered pair", "ordered pair"]
ClassifierName = Literal["bow", "fasttext", "textcnn", "lstm"]
CLASSIFIER_TITLES = {
    "bow": "bag of words",
    "fasttext": "fastText",
    "textcnn": "TextCNN",
    "lstm": "LSTM",
}


@dataclass
class PairSettings(CorpusSettings):
    """Which replies are studied, and how they are labelled and split.

    Args:
        attribute: The speaker attribute that defines the styles, such as gender or age.
        groups: How many equal-sized groups a numeric attribute is cut into.
        turns: Whether to use only each conversation's first reply, or all of them.
        segmentation: How text is split into words: at its spaces (given), by jieba, into lower-case
            words and punctuation (words), or into characters.
        split: Split 70:10:20 by conversation or by speaker, or use the corpus's own split (given).
        seed: The random seed of the split, and of which replies are pooled into each document.
        min_conversations: An attribute value or a style in fewer conversations is dropped.
        pool: How many replies are pooled into each document that a classifier reads.
        max_documents: The most documents to train on. A tenth as many are scored.
        punctuation: Whether punctuation counts as words. In speech it is the transcriber's. If
            this isn't set, the classifiers count it, and the listener contrast counts it only in
            posted messages.
        quantity: Whether the attribute's numbers are a quantity, and not codes. If this isn't set,
            it is guessed from the attribute's name and values.
    """

    attribute: str = "gender"
    groups: int = 2
    turns: WhichTurns = "all"
    segmentation: Segmentation = "words"
    split: Literal["conversation", "speaker", "given"] = "conversation"
    seed: int = 0
    min_conversations: int = 10
    pool: int = 20
    max_documents: int = 40_000
    punctuation: bool | None = None
    quantity: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        name = column_name(self.attribute)
        self.attribute = "gender" if name == "sex" else name
        check_at_least("data.groups", self.groups, 2)
        check_at_least("data.seed", self.seed, 0)
        check_at_least("data.min_conversations", self.min_conversations, 1)
        check_at_least("data.pool", self.pool, 1)
        check_at_least("data.max_documents", self.max_documents, 200)


@dataclass
class PivotSettings:
    """The thresholds that decide whether a word is a pivot of a style.

    Args:
        min_drop: A word is decisive in a document if removing it changes the predicted style, or
            lowers the true style's probability by more than this.
        min_count: A word is a pivot of a style if it is decisive in more than this many of the
            style's training documents.
    """

    min_drop: float = 0.5
    min_count: int = 10

    def __post_init__(self) -> None:
        check_at_least("pivots.min_count", self.min_count, 0)
        if not 0 <= self.min_drop <= 1:
            raise SociolectError(f"pivots.min_drop is {self.min_drop}, and must be from 0 to 1.")


@dataclass
class StyleSettings:
    """The settings of a whole style analysis.

    Args:
        data: Which replies are studied, and how they are labelled and split.
        schemes: The ways to label a reply with a style. 2-way, 3-way and 4-way are other names for
            speaker, unordered pair and ordered pair.
        classifiers: Which classifiers to train. Each style's key (pivot) words come from the bag of
            words (bow), so it is always trained.
        pivots: The thresholds for pivot words.
        permutations: The number of permutations in the listener contrast, the test of whether word
            use depends on the listener. With 0, it is not run.
        controls: Attributes of the conversation or of the listener that the contrast holds fixed.
    """

    data: PairSettings
    schemes: list[SchemeName] = field(default_factory=lambda: ["2-way", "3-way", "4-way"])
    classifiers: list[ClassifierName] = field(
        default_factory=lambda: ["bow", "fasttext", "textcnn", "lstm"]
    )
    pivots: PivotSettings = field(default_factory=PivotSettings)
    permutations: int = 999
    controls: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_at_least("permutations", self.permutations, 0)
        if self.controls and not self.permutations:
            raise SociolectError(
                "controls are for the contrast, which permutations=0 leaves out. Remove the "
                "controls, or raise permutations."
            )
        if not self.schemes:
            raise SociolectError("schemes is empty. Name one or more of 2-way, 3-way and 4-way.")
