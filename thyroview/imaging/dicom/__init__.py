"""DICOM files: headers, pixel data, scale and grouping into series."""
