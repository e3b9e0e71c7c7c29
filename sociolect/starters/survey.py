"""Survey a corpus in one pass, for the facts that its recipes depend on."""

from collections import Counter
from collections.abc import Iterable

import regex

from sociolect.corpora import Conversation
from sociolect.corpora.files import Reading
from sociolect.corpora.languages import has_tags
from sociolect.corpora.privacy import AttributeCounter
from sociolect.corpora.words import is_unsegmented_chinese, split_words
from sociolect.style.settings import Segmentation

# The size of the samples of words.
_SAMPLED_CONVERSATIONS = 200
_OPENING_UTTERANCES = 20
_SPACED_UTTERANCES = 100
_WORDS_PER_UTTERANCE = 50

_WELL_KNOWN_VARIABLES = (["um", "uh"], ["um", "er"], ["yeah", "yes"])
_MIN_VARIABLE_CONVERSATIONS = 3
_MIN_VARIANT_COUNT = 3

_UNSPACED_CHARACTER = regex.compile(
    r"[\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
)
_HAN_CHARACTER = regex.compile(r"\p{Han}")
_MIN_SCRIPT_SHARE = 0.2  # of the characters, for a script to decide the segmentation
_MAX_CHINESE_WORD_LENGTH = 3  # if the mean is longer, the text hasn't been segmented
_MAX_MISMATCH_SHARE = 0.2  # of an id's appearances, if ids are to name the same people throughout


class Survey:
    """What one pass over a corpus shows. Only conversations with language tags are held in memory.

    Attributes:
        n_conversations, n_utterances: The size of the corpus.
        tagged_conversations: Those with language tags, by id.
        speaker_attribute_counts: How many speakers have each attribute.
        conversation_attributes: The names of the attributes of whole conversations.
        identifying_attributes: Those that single people out. They are in no other list.
        parts: The splits, such as `train`, that the corpus comes divided into.
        is_posted: Whether each utterance is a whole posted message, as on social media.
        is_written: Whether the corpus is written chat, whose punctuation is its authors' own.
    """

    def __init__(self, conversations: Iterable[Conversation], reading: Reading) -> None:
        self.n_conversations = 0
        self.n_utterances = 0
        self.tagged_conversations: dict[str, Conversation] = {}
        self.speaker_attribute_counts: Counter[str] = Counter()
        self.conversation_attributes: set[str] = set()
        self.parts: set[str] = set()
        self.is_posted = False

        self._opening_words: list[str] = []
        self._sampled_words: list[str] = []  # from the whole length of each conversation
        self._varying_attributes: set[str] = set()  # between the speakers of one conversation
        self._first_profiles: dict[str, list[tuple[str, str]]] = {}  # by speaker id
        self._n_appearances = 0
        self._n_profile_mismatches = 0

        census = AttributeCounter()
        for conversation in conversations:
            census.add(conversation)
            self._add_conversation(conversation)
            self._add_speakers(conversation)
            if self.n_conversations <= _SAMPLED_CONVERSATIONS:
                self._sample_words(conversation)

        self.is_written = reading.is_written or self.is_posted  # known only once it has been read
        self.identifying_attributes = census.identifying_attributes()
        for name in self.identifying_attributes:
            del self.speaker_attribute_counts[name]
            self.conversation_attributes.discard(name)

    def _add_conversation(self, conversation: Conversation) -> None:
        """Add a conversation to the corpus's counts, and keep it if it has language tags.

        Also record its train/validation/test split, the names of its attributes, and whether it is
        made of posted messages.
        """
        self.n_conversations += 1
        self.n_utterances += len(conversation.utterances)
        self.parts.add(conversation.part)
        self.conversation_attributes.update(conversation.attributes)
        self.is_posted = conversation.posted
        if has_tags(conversation):
            self.tagged_conversations[conversation.id] = conversation

    def _add_speakers(self, conversation: Conversation) -> None:
        """Count the attributes of a conversation's speakers, and note those that differ among them.

        Also count each speaker id whose attributes differ from its first appearance, which suggests
        that ids are reused for different people.
        """
        first_values: dict[str, str] = {}
        for speaker in conversation.speakers.values():
            self.speaker_attribute_counts.update(speaker.attributes.keys())
            for name, value in speaker.attributes.items():
                if first_values.setdefault(name, value) != value:
                    self._varying_attributes.add(name)

            if not speaker.shared or speaker.person:
                continue
            # The id alone says who this is, so the speaker should look the same each time.
            gender = speaker.attributes.get("gender")
            if gender:
                profile = [("gender", gender)]
            else:
                profile = sorted(speaker.attributes.items() - conversation.attributes.items())
            self._n_appearances += 1
            if self._first_profiles.setdefault(speaker.id, profile) != profile:
                self._n_profile_mismatches += 1

    def _sample_words(self, conversation: Conversation) -> None:
        """Keep two samples of words: from the first utterances, and from evenly spaced ones."""
        for utterance in conversation.utterances[:_OPENING_UTTERANCES]:
            self._opening_words += utterance.words
        step = len(conversation.utterances) // _SPACED_UTTERANCES + 1
        for utterance in conversation.utterances[::step]:
            self._sampled_words += utterance.words[:_WORDS_PER_UTTERANCE]

    @property
    def personal_attributes(self) -> list[str]:
        """List gender, and each attribute that differs between the speakers of a conversation.

        The rest are taken to describe conversations. Gender comes first, and then those that the
        most speakers have.
        """
        counts = self.speaker_attribute_counts
        names = [name for name in counts if name == "gender" or name in self._varying_attributes]
        return sorted(names, key=lambda name: (name != "gender", -counts[name]))

    @property
    def is_untagged(self) -> bool:
        """Return whether no word has a language tag, other than a CHAT header's default."""
        return all(conversation.unmarked for conversation in self.tagged_conversations.values())

    @property
    def reuses_speaker_ids(self) -> bool:
        """Return whether speaker ids seem to be reused for different people across conversations.

        The sign of it is that an id's attributes often change.
        """
        return self._n_profile_mismatches > _MAX_MISMATCH_SHARE * self._n_appearances

    @property
    def segmentation(self) -> Segmentation:
        """Choose the method of word segmentation that suits the corpus's script."""
        text = "".join(self._opening_words)
        threshold = _MIN_SCRIPT_SHARE * len(text)
        if len(_UNSPACED_CHARACTER.findall(text)) > threshold:
            return "characters"
        if len(_HAN_CHARACTER.findall(text)) > threshold:
            is_segmented = len(text) < _MAX_CHINESE_WORD_LENGTH * len(self._opening_words)
            return "given" if is_segmented else "jieba"
        return "words"

    def sample_of_words(self) -> list[str]:
        """Return a sample of the corpus's words, without punctuation.

        They are segmented as they would be for language tagging.
        """
        text = " ".join(self._sampled_words)
        return split_words(text, is_unsegmented_chinese([text]))

    def example_variants(self) -> list[str]:
        """Suggest words to study with `sociolect variable`, the variationist regression command.

        They are a well-known pair of variants that the corpus has, such as "um" and "uh", or else
        its commonest word. The list is empty if the corpus has too few conversations to study a
        variable in.
        """
        if self.n_conversations < _MIN_VARIABLE_CONVERSATIONS:
            return []
        word_counts = Counter(word.lower() for word in self.sample_of_words() if word.isalpha())
        for variants in _WELL_KNOWN_VARIABLES:
            if all(word_counts[variant] >= _MIN_VARIANT_COUNT for variant in variants):
                return variants
        return [word for word, _ in word_counts.most_common(1)]
