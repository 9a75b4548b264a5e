"""Simulated studies, for the demo, the tests and training."""
