"""Data sets, backbones, the fit loop, ONNX export and evaluation."""
