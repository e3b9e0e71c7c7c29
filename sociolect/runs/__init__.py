"""What a fit leaves behind: its folder, its checkpoints, and the versions of their formats."""
