"""Study one linguistic variable: its tokens, who uses which variant, and with whom."""
