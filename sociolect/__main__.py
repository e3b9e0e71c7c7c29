"""`python -m sociolect`, which is how torchrun starts the program."""

from sociolect.commands import main

if __name__ == "__main__":
    main()
