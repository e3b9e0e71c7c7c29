"""Generate replies to a post in a chosen style, and score them."""
