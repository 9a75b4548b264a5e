"""Failures whose message is written for the user."""


class ThyroViewError(Exception):
    """Shown as it is: one line on the command line, a notice in the window."""


class LoadError(ThyroViewError):
    """A file or frame does not open. The message names the file and the cause."""
