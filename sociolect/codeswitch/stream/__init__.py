"""Define the stream model, which reads a conversation once and scores every boundary."""
