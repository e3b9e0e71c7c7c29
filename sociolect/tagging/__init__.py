"""Give each word of a conversation a language."""
