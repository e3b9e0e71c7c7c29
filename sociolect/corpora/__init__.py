"""Read transcripts and tables into conversations, with their speakers and annotations."""

from sociolect.corpora.conversation import Conversation, Speaker, Utterance
from sociolect.corpora.corpus import Corpus
from sociolect.corpora.files import Reading
from sociolect.corpora.reading import read_corpus

__all__ = ["Conversation", "Corpus", "Reading", "Speaker", "Utterance", "read_corpus"]
