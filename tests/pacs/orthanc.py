"""A real Orthanc with its DICOMweb plugin, for one test run or benchmark."""

import io
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pydicom
import requests

from thyroview.pacs.nodes import Node, Protocol, RetrieveBy

PROGRAM = shutil.which("Orthanc", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
INSTALLED = bool(PROGRAM) and PLUGIN.exists()
HOW_TO_INSTALL = "install the Debian packages orthanc and orthanc-dicomweb"
LOOPBACK = "127.0.0.1"
WAYS = ("C-GET", "C-MOVE", "DICOMweb")


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)
        ]


@dataclass
class Orthanc:
    url: str
    dicom_port: int
    listen_port: int
    session: requests.Session

    def node(self, way, **changes):
        if way == "DICOMweb":
            return Node(
                **{"name": "Orthanc", "protocol": Protocol.DICOMWEB, "url": f"{self.url}/dicom-web"} | changes
            )
        usual = {
            "host": LOOPBACK,
            "port": self.dicom_port,
            "called_ae": "ORTHANC",
            "listen_port": self.listen_port,
        }
        return Node(**{"name": "Orthanc", "retrieve_by": RetrieveBy(way)} | usual | changes)

    def call(self, method, path, **options):
        response = self.session.request(method, self.url + path, timeout=30, **options)
        response.raise_for_status()
        return response

    def add(self, *datasets):
        for dataset in datasets:
            file = io.BytesIO()
            dataset.save_as(file, enforce_file_format=True)
            self.call("POST", "/instances", data=file.getvalue())

    def held(self):
        """Read everything back by Orthanc's own interface, and not by the code under test."""
        files = [self.call("GET", f"/instances/{one}/file") for one in self.call("GET", "/instances").json()]
        return [pydicom.dcmread(io.BytesIO(file.content)) for file in files]

    def empty(self):
        for patient in self.call("GET", "/patients").json():
            self.call("DELETE", f"/patients/{patient}")


@contextmanager
def running(folder, login=None, **settings):
    """Orthanc answers HTTP from this machine only, and DICOM only from THYROVIEW on it."""
    http_port, dicom_port, listen_port = free_ports(3)
    ours = {"AET": "THYROVIEW", "Host": LOOPBACK, "Port": listen_port}
    configuration = {
        "StorageDirectory": str(folder / "storage"),
        "IndexDirectory": str(folder / "storage"),
        "SyncStorageArea": False,
        "Plugins": [str(PLUGIN)],
        "HttpPort": http_port,
        "RemoteAccessAllowed": False,
        "AuthenticationEnabled": bool(login),
        "RegisteredUsers": dict([login] if login else []),
        "DicomPort": dicom_port,
        "DicomAet": "ORTHANC",
        "DicomCheckCalledAet": True,
        "DicomCheckModalityHost": True,
        "DicomAlwaysAllowEcho": False,
        "DicomAlwaysAllowStore": False,
        "DicomAssociationCloseDelay": 0,
        "DefaultEncoding": "Utf8",
        "DicomModalities": {"thyroview": ours | {"UseDicomTls": settings.get("DicomTlsEnabled", False)}},
    }
    (folder / "orthanc.json").write_text(json.dumps(configuration | settings))
    command = [PROGRAM, f"--logfile={folder / 'orthanc.log'}", str(folder / "orthanc.json")]
    process = subprocess.Popen(command, env=os.environ | {"TCP_NODELAY": "1"}, stdout=subprocess.DEVNULL)
    try:
        with requests.Session() as session:
            session.trust_env, session.auth = False, login
            orthanc = Orthanc(f"http://{LOOPBACK}:{http_port}", dicom_port, listen_port, session)
            for _ in range(600):
                assert process.poll() is None, (folder / "orthanc.log").read_text()[-2000:]
                with suppress(requests.ConnectionError):
                    orthanc.call("GET", "/system")
                    break
                time.sleep(0.05)
            yield orthanc
    finally:
        process.kill()
        process.wait()
