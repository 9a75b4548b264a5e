"""A whole-frame classifier with Grad-CAM and the shape of its hot region."""
