"""What a run needs around the model: its folder, phases, checkpoints and logs."""
