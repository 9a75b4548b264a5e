"""Nodules, contours, measurements, guideline rules and the store."""
