"""Scripts that measure speed, memory and the truth of what is printed. docs/results.md has them."""
