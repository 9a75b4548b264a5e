"""One painter for the screen and for exports."""
