"""Text to tokens and back, with a checkpoint's tokenizer or one learnt from the corpus."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import regex
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from transformers import AutoTokenizer

from sociolect.generation.reply_model import tidy
from sociolect.private_names import model_file

_WORD = r"▁?\w+(?:['-]\w+)*|▁?[^\w▁]+"  # ▁ stands for a space
_START, _END, _UNKNOWN = "[CLS]", "[SEP]", "[UNK]"
_MARKS = ("[speaker1]", "[speaker2]")
_RAREST_MERGE = 5


class Vocabulary:
    """A tokenizer, and the tokens that start and end a text.

    Attributes:
        size: One more than the highest token.
        unspoken: The other special tokens, which no reply may hold.
        marks: CDial-GPT's tokens for the listener's turns and the speaker's; else empty.
    """

    def __init__(
        self, tokenizer: Tokenizer, start: int, end: int, marks: Sequence[int] = ()
    ) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a post is text
        self.tokenizer = tokenizer
        self.start = start
        self.end = end
        self.marks = list(marks)
        added = tokenizer.get_added_tokens_decoder()
        unknown = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or _UNKNOWN)
        self.unknown = -1 if unknown is None else unknown
        self.size: int = max(tokenizer.get_vocab().values()) + 1
        self.unspoken = [id for id, token in added.items() if token.special and id != end]

    @classmethod
    def learn(cls, texts: Iterable[str], size: int) -> Self:
        """Byte-pair encoding over characters, so that any run of tokens is sound text.

        Every character is kept, even if that makes more than `size` tokens.
        """
        tokenizer = Tokenizer(models.BPE(unk_token=_UNKNOWN))
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Metaspace(), pre_tokenizers.Split(Regex(_WORD), "isolated")]
        )
        tokenizer.decoder = decoders.Metaspace()
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=_RAREST_MERGE,
            special_tokens=[_START, _END, _UNKNOWN],
            show_progress=False,
        )
        tokenizer.train_from_iterator(map(tidy, texts), trainer)
        return cls(tokenizer, 0, 1)

    @classmethod
    def load(cls, name: str) -> Self:
        """The tokenizer of a model on the hub, or in a folder."""
        if bert := model_file(name, "vocab.txt"):
            return cls._word_pieces(bert)
        loaded: Any = AutoTokenizer.from_pretrained(name)
        if len(loaded) <= len(loaded.all_special_ids):
            raise ValueError("it has no tokenizer")
        # The English OpenAI-GPT's only special token is the unknown one.
        end = loaded.unk_token_id if loaded.eos_token_id is None else loaded.eos_token_id
        return cls(loaded.backend_tokenizer, end, end)

    @classmethod
    def _word_pieces(cls, path: str) -> Self:
        """A Chinese GPT's tokenizer. BERT's own class would add a [MASK] that CDial-GPT lacks."""
        tokenizer = Tokenizer(models.WordPiece.from_file(path, unk_token=_UNKNOWN))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.decoder = decoders.WordPiece()
        known = tokenizer.get_vocab()
        if not any(token.startswith("##") for token in known):  # CDial-GPT spells every word out
            spelling = pre_tokenizers.Split(Regex("."), "isolated")
            tokenizer.pre_tokenizer = pre_tokenizers.Sequence([tokenizer.pre_tokenizer, spelling])
            tokenizer.decoder = decoders.Fuse()
        tokenizer.add_special_tokens([token for token in known if regex.match(r"\[\w+]$", token)])
        if absent := [token for token in (_START, _END, _UNKNOWN) if token not in known]:
            raise ValueError(f"its vocab.txt has no {absent[0]}")
        marks = [known[mark] for mark in _MARKS] if set(_MARKS) <= known.keys() else []
        return cls(tokenizer, known[_START], known[_END], marks)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's tokens, without a start or an end."""
        return [self.tokenizer.encode(tidy(text), add_special_tokens=False).ids for text in texts]

    def decode(self, tokens: Sequence[int]) -> str:
        """The text of some tokens."""
        return tidy(self.tokenizer.decode(list(tokens)))

    def describe(self) -> dict[str, Any]:
        """The whole vocabulary, in types that a checkpoint may hold."""
        tokens = {"start": self.start, "end": self.end, "marks": self.marks}
        return {"tokenizer": self.tokenizer.to_str(), **tokens}

    @classmethod
    def restore(cls, tokenizer: str, start: int, end: int, marks: Sequence[int] = ()) -> Self:
        """The vocabulary that `describe` described."""
        return cls(Tokenizer.from_str(tokenizer), start, end, marks)
