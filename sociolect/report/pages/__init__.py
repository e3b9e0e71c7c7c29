"""What the report says about each kind of folder."""
