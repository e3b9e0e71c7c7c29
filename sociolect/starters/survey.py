"""Survey a corpus for the facts that its recipes depend on."""

from collections import Counter
from collections.abc import Iterable

import regex

from sociolect.corpora import Conversation
from sociolect.corpora.languages import has_tags
from sociolect.corpora.privacy import Census
from sociolect.corpora.words import bare_words, is_unspaced
from sociolect.style.settings import Segmentation

_SAMPLED = 200  # conversations whose script is looked at
_VARIABLES = (["um", "uh"], ["um", "er"], ["yeah", "yes"])
_FEWEST_FOR_A_VARIABLE = 3  # conversations
_UNSPACED = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_OF_CHAT = regex.compile(r"\p{Emoji_Presentation}|https?://|(?<!\S)(?:[@#]\w|[:;]-?[()DP](?!\w))")


class Survey:
    """The facts from one pass over a corpus. Only conversations with language tags are kept.

    Attributes:
        private: The attributes that single people out. They are in no other list.
    """

    def __init__(self, conversations: Iterable[Conversation]) -> None:
        self.conversations = self.utterances = 0
        self.tagged: dict[str, Conversation] = {}
        self.attributes: Counter[str] = Counter()
        self.census = Census()
        self.parts: set[str] = set()
        self.posted = False
        self.words: list[str] = []
        self._sample: list[str] = []
        self.of_conversations: set[str] = set()
        self._differing: set[str] = set()  # between two speakers of one conversation
        self._written = False
        self._people: dict[str, list[tuple[str, str]]] = {}
        self._meetings = self._changes = 0
        for talk in conversations:
            self._add(talk)
        self.private = self.census.identifying()
        for name in self.private:
            del self.attributes[name]
            self.of_conversations.discard(name)

    def _add(self, talk: Conversation) -> None:
        self.conversations += 1
        self.utterances += len(talk.utterances)
        self.census.add(talk)
        self.parts.add(talk.part)
        self.posted = talk.posted
        if has_tags(talk):
            self.tagged[talk.id] = talk
        if self.conversations <= _SAMPLED:
            self.words += [word for utterance in talk.utterances[:20] for word in utterance.words]
            spread = talk.utterances[:: len(talk.utterances) // 100 + 1]
            self._sample += [word for utterance in spread for word in utterance.words[:50]]
        self._written |= talk.posted or any(u.reply_to for u in talk.utterances[:5])
        self.of_conversations.update(talk.attributes)
        given = {pair for speaker in talk.speakers.values() for pair in speaker.attributes.items()}
        self._differing.update(
            name for name, n in Counter(name for name, _ in given).items() if n > 1
        )
        for speaker in talk.speakers.values():
            self.attributes.update(speaker.attributes.keys())
            if speaker.shared and not speaker.person:
                gender = speaker.attributes.get("gender")
                facts = (
                    [("gender", gender)]
                    if gender
                    else sorted(speaker.attributes.items() - talk.attributes.items())
                )
                self._meetings += 1
                self._changes += self._people.setdefault(speaker.id, facts) != facts

    @property
    def personal(self) -> list[str]:
        """The attributes of people, and not of occasions: gender, and then the best known."""
        own = (name for name in self.attributes if name == "gender" or name in self._differing)
        return sorted(own, key=lambda name: (name != "gender", -self.attributes[name]))

    @property
    def written(self) -> bool:
        """Whether it looks like written chat, whose punctuation is its authors' own."""
        return (
            self._written or len(_OF_CHAT.findall(" ".join(self._sample))) > len(self._sample) / 200
        )

    @property
    def untagged(self) -> bool:
        """Whether nobody has given any word a language."""
        return all(talk.unmarked for talk in self.tagged.values())

    def bare_words(self) -> list[str]:
        """A sample of its words, as the tagger would see them."""
        text = " ".join(self._sample)
        return bare_words(text, is_unspaced([text]))

    def some_variants(self) -> list[str]:
        """A variable to start with: a well-known one that the talk has, or its commonest word."""
        if self.conversations < _FEWEST_FOR_A_VARIABLE:
            return []
        words = Counter(word.lower() for word in self.bare_words() if word.isalpha())
        known = (pair for pair in _VARIABLES if min(words[word] for word in pair) > 2)
        return next(known, [word for word, _ in words.most_common(1)])

    @property
    def local_speakers(self) -> bool:
        """Whether an id often has other attributes in another conversation."""
        return self._changes > self._meetings / 5

    @property
    def segmentation(self) -> Segmentation:
        """The way to cut its script into words."""
        text = "".join(self.words)
        if len(_UNSPACED.findall(text)) > len(text) / 5:
            return "characters"
        if len(regex.findall(r"\p{Han}", text)) > len(text) / 5:
            return "given" if len(text) < 3 * len(self.words) else "jieba"
        return "words"
