"""Screenshots, reports, DICOM objects and masks."""
