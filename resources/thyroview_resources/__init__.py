"""Icons, theme and report template."""
