"""Labelled cases: readers, twins and splits."""
