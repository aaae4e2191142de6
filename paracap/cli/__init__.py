"""Argument parsing only: every command is a call of the library."""
