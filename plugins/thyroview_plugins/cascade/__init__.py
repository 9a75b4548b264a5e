"""The frequency and two-network cascade of Nguyen et al."""
