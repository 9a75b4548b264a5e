"""Asking the plugins, and showing their answers."""
