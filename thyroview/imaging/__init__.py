"""Files to series and frames: decoding, ordering, calibration and the scan area."""
