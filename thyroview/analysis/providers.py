"""ONNX Runtime sessions on the CPU and on the GPU that this machine has."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import onnxruntime as ort

Session = Any
"""An `onnxruntime.InferenceSession`."""
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_FATAL_ONLY = 4  # Failures reach us as exceptions; the log would print them again, in colour.
_PREAMBLE = re.compile(r"^.*(\[ONNXRuntimeError\] : \d+ : \w+ : |\.(cc|h):\d+ .*?\)( const)? |was false\. )")

ort.set_default_logger_severity(_FATAL_ONLY)


def plain_words(error: Exception) -> str:
    """Return the runtime's message without the C++ files and signatures that come before its cause."""
    text = " ".join(str(error).split())
    return _PREAMBLE.sub("", text)[:300] or type(error).__name__


def _options(threads: int) -> Any:
    options = ort.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = threads
    # A pool spins between layers, which is fast, but must rest afterwards or it starves the next network's.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def cpu_session(content: bytes, threads: int) -> Session:
    return ort.InferenceSession(content, _options(threads), [_CPU], enable_fallback=False)


@dataclass(frozen=True)
class Gpu:
    name: str
    """As the status bar shows it."""
    identity: str
    """Changes with the hardware and the provider's version, and so voids what was timed before."""
    adapter: Any = None
    """WebGPU's device; None for CUDA."""

    def session(self, content: bytes) -> Session:
        options = _options(threads=1)
        if self.adapter is None:
            settings = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
            session = ort.InferenceSession(content, options, [(_CUDA, settings), _CPU], enable_fallback=False)
        else:
            options.add_provider_for_devices([self.adapter], {})
            session = ort.InferenceSession(content, options, enable_fallback=False)
        if session.get_providers()[0] == _CPU:
            raise RuntimeError("its driver did not start")
        return session


@cache
def find_gpus() -> tuple[Gpu, ...]:
    """Return the ways to a GPU, best first: CUDA where `onnxruntime-gpu` is installed, then WebGPU."""
    gpus = [Gpu("GPU (CUDA)", f"cuda {ort.__version__}")] if _CUDA in ort.get_available_providers() else []
    try:
        import onnxruntime_ep_webgpu as webgpu

        ort.register_execution_provider_library("webgpu", webgpu.get_library_path())
    except Exception:  # No build of the provider for this platform, or one that does not load: no GPU.
        return tuple(gpus)
    for adapter in ort.get_ep_devices():
        if adapter.ep_name == webgpu.get_ep_name():
            hardware = f"{adapter.device.vendor_id:x}:{adapter.device.device_id:x}"
            version = f"{ort.__version__} {adapter.ep_metadata.get('version')}"
            return (*gpus, Gpu("GPU (WebGPU)", f"webgpu {version} {hardware}", adapter))
    return tuple(gpus)
