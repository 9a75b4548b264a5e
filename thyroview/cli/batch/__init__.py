"""`thyroview analyze` over an archive: on all cores, past bad files, and resumable."""
