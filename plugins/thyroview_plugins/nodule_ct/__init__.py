"""Eff-UNet segmentation and CNN-F classification of thyroid nodules on contrast CT."""
