"""Query, retrieve and send over DIMSE and DICOMweb."""
