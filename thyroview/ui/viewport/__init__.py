"""The image area: viewports, their tools and gestures, cine and the three CT planes."""
