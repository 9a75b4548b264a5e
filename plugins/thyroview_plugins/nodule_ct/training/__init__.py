"""The `nodule-ct` recipe, and the data that it makes or reads."""
