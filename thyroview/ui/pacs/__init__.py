"""Query, retrieve, send, and their settings."""
