"""Small archives on loopback that fail in the ways a sound Orthanc will not."""

import io
import json
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pynetdicom import AE, StoragePresentationContexts

from tests.pacs.orthanc import LOOPBACK
from thyroview.pacs.dimse import FIND, GET, MOVE
from thyroview.pacs.nodes import Node, Protocol

MULTIPART = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=part'}


def node_at(port, way, **changes):
    if way == "DICOMweb":
        return Node(protocol=Protocol.DICOMWEB, url=f"http://{LOOPBACK}:{port}/web", **changes)
    return Node(host=LOOPBACK, port=port, called_ae="FAULTY", **changes)


@contextmanager
def dimse_archive(handlers, storage=StoragePresentationContexts, services=(FIND, GET, MOVE)):
    entity = AE("FAULTY")
    for service in services:
        entity.add_supported_context(service)
    for context in storage:
        entity.add_supported_context(context.abstract_syntax, scu_role=True, scp_role=True)
    entity.requested_contexts = storage
    server = entity.start_server((LOOPBACK, 0), block=False, evt_handlers=list(handlers.items()))
    try:
        yield server.server_address[1]
    finally:
        entity.shutdown()


@contextmanager
def web_archive(answer, tls=None):
    """`answer(request)` gives a status, a body (bytes, or anything JSON) and optionally headers."""

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, *headers = answer(self)
            self.send_response(status)
            for name, value in (
                headers[0] if headers else {"Content-Type": "application/dicom+json"}
            ).items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_GET = do_POST = reply

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
            thread.join()


@contextmanager
def silent_port(listening=True):
    """A port of our own that takes connections and never speaks, or else refuses them."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        if listening:
            held.listen()
        yield held.getsockname()[1]


def multipart(datasets):
    body = b""
    for dataset in datasets:
        file = io.BytesIO()
        dataset.save_as(file, enforce_file_format=True)
        body += b"--part\r\nContent-Type: application/dicom\r\n\r\n" + file.getvalue() + b"\r\n"
    return body + b"--part--\r\n"
