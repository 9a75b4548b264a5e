"""C-ECHO, C-FIND, C-GET, C-MOVE and C-STORE, on the Study Root model."""

import socket
import ssl
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from socketserver import BaseServer
from typing import Any

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.uid import UID
from pynetdicom import AE, build_context, build_role, evt
from pynetdicom.association import Association
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.presentation import PresentationContext
from pynetdicom.status import (
    QR_FIND_SERVICE_CLASS_STATUS,
    QR_MOVE_SERVICE_CLASS_STATUS,
    code_to_category,
)
from pynetdicom.transport import ThreadedAssociationServer

from thyroview.pacs import contexts
from thyroview.pacs.client import CONNECT_TIMEOUT_S, Client
from thyroview.pacs.matches import Keys
from thyroview.pacs.nodes import Node, PacsError, RetrieveBy
from thyroview.pacs.transfers import Inbox, Outgoing, Receipt, meaning

FIND, MOVE, GET = (UID(f"1.2.840.10008.5.1.4.1.2.2.{number}") for number in (1, 2, 3))
_VERIFICATION = UID("1.2.840.10008.1.1")
_SUCCESS, _NOT_AUTHORISED, _CANCEL, _PENDING = 0x0000, 0x0124, 0xFE00, (0xFF00, 0xFF01)
_COUNTS = ("Remaining", "Completed", "Failed", "Warning")
_LARGEST_PDU = 1 << 17


class DimseClient(Client):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._heard_at, self._rejection = 0.0, ""
        self._timed_out = self._connected = False

    def test(self) -> str:
        retrieval = GET if self.node.retrieve_by is RetrieveBy.GET else MOVE
        services = {FIND: "queries", retrieval: str(self.node.retrieve_by)}
        with self._association([build_context(one) for one in (_VERIFICATION, *services)]) as association:
            if _accepts(association, _VERIFICATION) and (code := self._code(association.send_c_echo())):
                raise self._failure(f"failed the echo (status 0x{code:04X})")
            lacking = [name for service, name in services.items() if not _accepts(association, service)]
        offer = (
            f"does not offer {' or '.join(lacking)}"
            if lacking
            else f"offers {' and '.join(services.values())}"
        )
        return f"{self.node.name} answers{' over TLS' if self.node.tls else ''}, and {offer}."

    def _find(self, keys: Keys) -> Generator[Dataset, None, None]:
        with self._association([build_context(FIND)], needs=(FIND, "queries")) as association:
            for status, found in association.send_c_find(_identifier(keys), FIND):
                code = self._code(status)
                if code in _PENDING and found is not None:
                    yield found
                elif code == _CANCEL:
                    raise self._failure("stopped at its own limit of matches; narrow the search")
                elif code != _SUCCESS:
                    raise self._failure(f"failed the query: {meaning(code, QR_FIND_SERVICE_CLASS_STATUS)}")

    def _fetch(self, inbox: Inbox) -> None:
        keys = {"StudyInstanceUID": inbox.study.study.uid}
        identifier = _identifier(keys | {"SeriesInstanceUID": inbox.series.uid} if inbox.series else keys)
        if self.node.retrieve_by is RetrieveBy.GET:
            storage = contexts.for_get()
            classes = dict.fromkeys(str(context.abstract_syntax) for context in storage)
            roles = [build_role(sop_class, scp_role=True) for sop_class in classes]
            with self._association([build_context(GET), *storage], (GET, "C-GET"), roles) as association:
                association.bind(evt.EVT_C_STORE, _receive, [inbox])
                self._follow(association.send_c_get(identifier, GET), inbox)
            return
        with (
            self._association([build_context(MOVE)], (MOVE, "C-MOVE")) as association,
            self._listener(association, inbox),
        ):
            self._follow(association.send_c_move(identifier, self.node.calling_ae, MOVE), inbox)

    def _follow(self, responses: Iterable[tuple[Dataset, Dataset | None]], inbox: Inbox) -> None:
        node = self.node
        for status, _ in responses:
            code = self._code(status)
            counts = {kind: status.get(f"NumberOf{kind}Suboperations") or 0 for kind in _COUNTS}
            inbox.expect(sum(counts.values()))
            if code in _PENDING or (
                code_to_category(code) in ("Success", "Warning") and not counts["Failed"]
            ):
                continue
            cause = f"did not send everything: {meaning(code, QR_MOVE_SERVICE_CLASS_STATUS)}"
            if node.retrieve_by is RetrieveBy.MOVE and not inbox.files:
                cause += f". It must know {node.calling_ae} at this workstation's port {node.listen_port}"
            raise self._failure(cause)

    def _store(self, items: Sequence[Outgoing]) -> Iterator[Receipt]:
        with self._association(contexts.for_sending(items)) as association:
            for number, item in enumerate(items):
                dataset = item.read()
                self._hear()
                try:
                    status = association.send_c_store(dataset, msg_id=number % 0xFFFF + 1)
                except (ValueError, AttributeError):
                    yield Receipt(
                        item, False, "The archive does not accept this kind of object or its encoding."
                    )
                    continue
                code = self._code(status)
                yield Receipt.of(item, code_to_category(code) in ("Success", "Warning"), code)

    @contextmanager
    def _association(
        self,
        proposed: list[PresentationContext],
        needs: tuple[str, str] | None = None,
        roles: Sequence[Any] = (),
    ) -> Iterator[Association]:
        node = self.node
        self._check_cancelled()
        self._timed_out = self._connected = False
        self._rejection = ""
        tls = (node.tls_context(), node.host) if node.tls else None
        with self._watchdog():
            started = time.monotonic()
            try:
                association = self._entity().associate(
                    node.host,
                    node.port,
                    proposed,
                    node.called_ae,
                    _LARGEST_PDU,
                    list(roles),
                    tls_args=tls,
                    evt_handlers=self._handlers(),
                )
            except (OSError, UnicodeError) as error:
                raise self._network_failure(error) from None
            if not association.is_established:
                raise self._refusal(association, tls and tls[0], time.monotonic() - started)
            try:
                if needs and not _accepts(association, needs[0]):
                    raise self._failure(f"does not offer {needs[1]}")
                yield association
            except BaseException as error:
                was_established = association.is_established
                self._hang_up()
                association.kill()
                if isinstance(error, RuntimeError) and not was_established:
                    raise self._silence() from None
                raise
            association.release()

    @contextmanager
    def _listener(self, association: Association, inbox: Inbox) -> Iterator[None]:
        """Listen only now, only on the interface that leads to the archive, and only to the archive."""
        node, entity = self.node, self._entity()
        entity.require_called_aet = True

        def receive(event: evt.Event) -> int:
            if event.assoc.requestor.address in archive:
                return _receive(event, inbox)
            inbox.problems.append(
                f"An object from {event.assoc.requestor.address}, not the archive, was refused."
            )
            return _NOT_AUTHORISED

        try:
            archive = {address[0] for *_, address in socket.getaddrinfo(node.host, None)}
            server = entity.make_server(
                (association.requestor.address, node.listen_port),
                server_class=ThreadedAssociationServer,
                ssl_context=node.tls_context(ssl.Purpose.CLIENT_AUTH) if node.tls else None,
                evt_handlers=[*self._handlers(), (evt.EVT_C_STORE, receive)],
                contexts=contexts.for_listening(),
            )
        except OSError as error:
            raise PacsError(
                f"Port {node.listen_port} cannot be opened for C-MOVE: {error.strerror}."
            ) from None
        # start_server would look for the end only twice a second.
        threading.Thread(target=server.serve_forever, args=(0.05,), name="pacs listener", daemon=True).start()
        try:
            yield
        finally:
            BaseServer.shutdown(server)
            server.server_close()
            for incoming in server.active_associations:
                incoming.join(1)  # Its release may still be on the way.
                with suppress(OSError, AttributeError):
                    incoming.dul.socket.socket.shutdown(socket.SHUT_RDWR)  # type: ignore[union-attr]

    @contextmanager
    def _watchdog(self) -> Iterator[None]:
        """Time silence. pynetdicom times whole messages, which would cut off a long cine on a slow line."""
        finished = threading.Event()

        def watch() -> None:
            while not finished.wait(min(self.node.timeout_s / 4, 0.5)):
                if time.monotonic() - self._heard_at > self.node.timeout_s:
                    self._timed_out = True
                    self._hang_up()

        self._hear()
        thread = threading.Thread(target=watch, name="pacs watchdog", daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()

    def _entity(self) -> AE:
        entity = AE(self.node.calling_ae)
        entity.maximum_pdu_size = _LARGEST_PDU
        entity.connection_timeout = min(self.node.timeout_s, CONNECT_TIMEOUT_S)
        entity.acse_timeout = self.node.timeout_s
        entity.dimse_timeout = entity.network_timeout = None
        return entity

    def _handlers(self) -> list[Any]:
        return [
            (evt.EVT_CONN_OPEN, self._opened),
            (evt.EVT_PDU_RECV, self._received),
            (evt.EVT_DATA_SENT, self._hear),
        ]

    def _opened(self, event: evt.Event) -> None:
        assert event.assoc.dul.socket is not None
        connection = event.assoc.dul.socket.socket
        assert connection is not None
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connected = True
        self._watch(connection)

    def _received(self, event: evt.Event) -> None:
        self._hear()
        if isinstance(
            event.pdu, A_ASSOCIATE_RJ
        ):  # pynetdicom misses one that is followed by a quick hang-up.
            self._rejection = event.pdu.reason_str

    def _hear(self, _: object = None) -> None:
        self._heard_at = time.monotonic()

    def _code(self, status: Dataset) -> int:
        if "Status" not in status:
            raise self._silence()
        return int(status.Status)

    def _silence(self) -> PacsError:
        return self._network_failure(TimeoutError() if self._timed_out else None)

    def _refusal(self, association: Association, tls: ssl.SSLContext | None, waited_s: float) -> PacsError:
        node = self.node
        if self._rejection:
            titles = f"{node.calling_ae} calling {node.called_ae}"
            return self._failure(f"refused the association ({titles}): {self._rejection}")
        if association.rejected_contexts:
            return self._failure("accepts none of the services or kinds of object that were proposed")
        if waited_s >= (node.timeout_s if self._connected else min(node.timeout_s, CONNECT_TIMEOUT_S)):
            return self._network_failure(TimeoutError())
        if not self._connected:
            try:  # pynetdicom keeps the cause to itself, so ask again.
                with socket.create_connection((node.host, node.port), CONNECT_TIMEOUT_S) as connection:
                    if tls:
                        tls.wrap_socket(connection, server_hostname=node.host).close()
            except OSError as error:
                return self._network_failure(error)
        return self._failure("hung up without answering; check the port, the TLS setting and our certificate")


def _receive(event: evt.Event, inbox: Inbox) -> int:
    return _SUCCESS if inbox.take(event.encoded_dataset()) else _NOT_AUTHORISED


def _accepts(association: Association, sop_class: str) -> bool:
    return any(context.abstract_syntax == sop_class for context in association.accepted_contexts)


def _identifier(keys: Keys) -> Dataset:
    identifier = Dataset()
    identifier.QueryRetrieveLevel = "SERIES" if "SeriesInstanceUID" in keys else "STUDY"
    if not all(value.isascii() for value in keys.values()):
        identifier.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in keys.items():
        identifier.add(
            DataElement(keyword, dictionary_VR(keyword), value or None, validation_mode=config.IGNORE)
        )
    return identifier
