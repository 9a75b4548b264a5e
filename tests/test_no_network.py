"""With default settings nothing, native libraries included, reaches for the network."""

import os
import re
import shutil
import subprocess
import sys

DEMO_UNTIL_ANSWERED = """
import sys
from thyroview.cli import main
from thyroview.ui.launch import launch
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

def begin(window):
    def close_once_answered():
        workspace = window.workspace
        if workspace.frame and workspace.casebook.on_frame(workspace.frame.key).answers:
            print("answered")
            QApplication.quit()

    window.files.open_demo()
    QTimer(window, interval=100, timeout=close_once_answered).start()

sys.exit(launch(begin) or main(["doctor"]))
"""


def traced(code, log):
    """Return what the code printed, and each time that it or its children connected, sent or listened."""
    # The product must switch ONNX Runtime's telemetry off by itself.
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    # Not `socket` itself: importing urllib3 makes one, unused, to learn whether IPv6 exists.
    calls = "trace=connect,sendto,sendmsg,sendmmsg,listen"
    command = ["strace", "-f", "--seccomp-bpf", "-e", calls, "-o", log, sys.executable, "-c", code]
    printed = subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout
    return printed, re.findall(r".*(?:sa_family=AF_INET|\blisten\().*", log.read_text())


def test_the_window_every_model_and_the_exports_make_no_connection(require, tmp_path):
    require(shutil.which("strace"), "strace is not installed")
    to_itself = (
        "import socket as s; own = s.create_server(('127.0.0.1', 0)); s.create_connection(own.getsockname())"
    )
    assert len(traced(to_itself, tmp_path / "control")[1]) == 2
    printed, sockets = traced(DEMO_UNTIL_ANSWERED, tmp_path / "product")
    assert "answered" in printed and "model: nodule-us" in printed
    assert sockets == []
