"""Finds, outlines and scores thyroid nodules on ultrasound."""
