"""What a user does, as typed functions that return objects. None of them prints a result."""
