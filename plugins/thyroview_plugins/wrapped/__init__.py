"""Runs the classifiers and segmenters that `thyroview wrap` made into models."""
