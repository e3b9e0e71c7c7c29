"""Read recipes, and read and write what a fit stores: its folder, checkpoints and exports."""
