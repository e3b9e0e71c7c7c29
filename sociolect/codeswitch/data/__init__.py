"""From tagged conversations to what any switch model learns from: labels, splits and features."""
