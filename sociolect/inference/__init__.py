"""The first release's classes for using a trained model, over `open_run`."""
