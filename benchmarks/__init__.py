"""Scripts that measure speed, memory and false findings. Their results are in docs/results.md.

Run each from the repository's root, with the command in its docstring.
"""
