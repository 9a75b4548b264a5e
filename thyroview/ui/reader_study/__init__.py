"""The reader study's windows: setting one up, the blinded reading, and the results."""
