"""What the whole-frame classifiers share: views of a frame, Grad-CAM, the network and its samples."""
