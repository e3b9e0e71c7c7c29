"""Word-level language identification: tag each word of a conversation with its language."""
