"""What every architecture inherits."""
