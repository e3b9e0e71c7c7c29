"""Describe a bilingual corpus, with no training: who mixes, how much, and after what."""
