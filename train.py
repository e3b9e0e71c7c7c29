"""Run the command line from a checkout, as the installed `sociolect` and `lightning` do."""

from sociolect.commands import main

if __name__ == "__main__":
    main()
