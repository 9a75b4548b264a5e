"""Opening files, and the list of what is open."""
