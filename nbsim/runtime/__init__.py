"""Timeouts, progress bars, atomic writes and the process's environment."""
