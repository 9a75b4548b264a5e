"""Networks on ONNX Runtime."""

from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from thyroview.analysis.errors import ModelError, one_line

Array = NDArray[Any]


class Network:
    """Call it with one array for each input, in the graph's order; it returns one for each output."""

    def __init__(self, name: str, content: bytes, checksum: str) -> None:
        self.name = name
        self.device = "CPU"
        self.notice = ""
        options = ort.SessionOptions()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = ort.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            raise ModelError(f"{name}.onnx does not load: {one_line(error)}") from None
        self.inputs = tuple(port.name for port in self._session.get_inputs())
        self.outputs = tuple(port.name for port in self._session.get_outputs())

    def __call__(self, *arrays: Array) -> tuple[Array, ...]:
        feed = {name: np.ascontiguousarray(array) for name, array in zip(self.inputs, arrays, strict=True)}
        return tuple(self._session.run(None, feed))

    def named(self, *arrays: Array) -> dict[str, Array]:
        """Run, and return the outputs by name."""
        return dict(zip(self.outputs, self(*arrays), strict=True))
