"""The plugin contract, model cards, the ONNX runtime and the worker process."""
