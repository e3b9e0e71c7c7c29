"""Tokenize text for the routed GPT, with a pretrained tokenizer or one learnt from the corpus."""

from collections.abc import Iterable, Sequence
from typing import Self, TypedDict

import regex
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from transformers import AutoTokenizer

from sociolect.generation.reply_model import normalise_spaces
from sociolect.private_names import model_file

_WORD_OR_PUNCTUATION = r"▁?\w+(?:['-]\w+)*|▁?[^\w▁]+"  # ▁ stands for a space
_START = "[CLS]"
_END = "[SEP]"
_UNKNOWN = "[UNK]"
_SPEAKER_TOKENS = ("[speaker1]", "[speaker2]")
_MIN_MERGE_FREQUENCY = 5


class StoredVocabulary(TypedDict):
    """A vocabulary as a checkpoint stores it: the tokenizer's JSON, and the special tokens' ids."""

    tokenizer: str
    start: int
    end: int
    marks: list[int]  # the speaker tokens


class Vocabulary:
    """A tokenizer, with the ids of the special tokens that the routed GPT uses.

    Attributes:
        start, end: The tokens that start and end a text.
        speaker_tokens: CDial-GPT's tokens for the listener's turns and the speaker's, or none.
        unknown: The token for unknown text, or -1 if there is none.
        size: One more than the highest id.
        banned_tokens: The special tokens other than `end`, which no reply may contain.
    """

    def __init__(
        self, tokenizer: Tokenizer, start: int, end: int, speaker_tokens: Sequence[int] = ()
    ) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # so that "[SEP]" in a post stays text
        self.tokenizer = tokenizer
        self.start = start
        self.end = end
        self.speaker_tokens = list(speaker_tokens)
        unknown = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or _UNKNOWN)
        self.unknown = -1 if unknown is None else unknown
        self.size: int = max(tokenizer.get_vocab().values()) + 1
        added_tokens = tokenizer.get_added_tokens_decoder()
        self.banned_tokens = [
            id for id, token in added_tokens.items() if token.special and id != end
        ]

    @classmethod
    def learn(cls, texts: Iterable[str], size: int) -> Self:
        """Train a byte-pair encoding of about `size` tokens on some texts.

        It merges characters and not bytes, so that any sequence of tokens is valid text. Every
        character is kept, even if that makes more than `size` tokens.
        """
        tokenizer = Tokenizer(models.BPE(unk_token=_UNKNOWN))
        split_words = pre_tokenizers.Split(Regex(_WORD_OR_PUNCTUATION), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Metaspace(), split_words])
        tokenizer.decoder = decoders.Metaspace()
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=_MIN_MERGE_FREQUENCY,
            special_tokens=[_START, _END, _UNKNOWN],  # these get the ids 0, 1 and 2
            show_progress=False,
        )
        tokenizer.train_from_iterator(map(normalise_spaces, texts), trainer)
        return cls(tokenizer, start=0, end=1)

    @classmethod
    def load(cls, name: str) -> Self:
        """Load the tokenizer of a model on the Hugging Face hub, or in a folder."""
        word_piece_file = model_file(name, "vocab.txt")
        if word_piece_file:
            return cls._load_word_pieces(word_piece_file)
        tokenizer = AutoTokenizer.from_pretrained(name)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("it has no tokenizer")
        end = tokenizer.eos_token_id
        if end is None:  # the English OpenAI-GPT's only special token is the unknown one
            end = tokenizer.unk_token_id
        return cls(tokenizer.backend_tokenizer, start=end, end=end)

    @classmethod
    def _load_word_pieces(cls, path: str) -> Self:
        """Build a Chinese GPT's tokenizer from its BERT-style `vocab.txt`.

        BERT's own tokenizer class would add a [MASK] token, which CDial-GPT lacks.
        """
        tokenizer = Tokenizer(models.WordPiece.from_file(path, unk_token=_UNKNOWN))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.decoder = decoders.WordPiece()
        ids = tokenizer.get_vocab()
        if not any(token.startswith("##") for token in ids):  # CDial-GPT spells every word out
            split_characters = pre_tokenizers.Split(Regex("."), "isolated")
            tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
                [tokenizer.pre_tokenizer, split_characters]
            )
            tokenizer.decoder = decoders.Fuse()
        tokenizer.add_special_tokens([token for token in ids if regex.match(r"\[\w+]$", token)])
        for token in (_START, _END, _UNKNOWN):
            if token not in ids:
                raise ValueError(f"its vocab.txt has no {token}")
        speaker_tokens = []
        if all(token in ids for token in _SPEAKER_TOKENS):
            speaker_tokens = [ids[token] for token in _SPEAKER_TOKENS]
        return cls(tokenizer, ids[_START], ids[_END], speaker_tokens)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's token ids, without a start or an end token."""
        return [
            self.tokenizer.encode(normalise_spaces(text), add_special_tokens=False).ids
            for text in texts
        ]

    def decode(self, tokens: Sequence[int]) -> str:
        """Return the text that some token ids spell, without special tokens."""
        return normalise_spaces(self.tokenizer.decode(list(tokens)))

    def to_dict(self) -> StoredVocabulary:
        """Serialise the tokenizer and its special token ids to plain types, for a checkpoint."""
        return {
            "tokenizer": self.tokenizer.to_str(),
            "start": self.start,
            "end": self.end,
            "marks": self.speaker_tokens,
        }

    @classmethod
    def restore(cls, tokenizer: str, start: int, end: int, marks: Sequence[int] = ()) -> Self:
        """Rebuild a vocabulary from the entries that `to_dict` returned.

        `tokenizer` is the tokenizer's JSON. `start`, `end` and `marks` are the ids of the start
        token, the end token and any speaker-marker tokens.
        """
        return cls(Tokenizer.from_str(tokenizer), start, end, speaker_tokens=marks)
