"""Simulated neck CT: anatomy, nodules and scanner noise, for training and the demo."""
