"""Write starter recipes for a user's own corpus, for `sociolect init`."""
