"""Run the command line as `python -m sociolect`, which is how torchrun starts it."""

from sociolect.commands import main

if __name__ == "__main__":
    main()
