"""Query, retrieve and send, the same over either protocol. Calls block: make them off the window's thread."""

import datetime
import logging
import socket
import ssl
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from pydicom import Dataset

from thyroview.errors import ThyroViewError
from thyroview.pacs.matches import Keys, Match, Matches, Query, SeriesMatch, StudyMatch
from thyroview.pacs.nodes import Cancelled, Node, PacsError
from thyroview.pacs.transfers import Delivery, Inbox, Outgoing, Progress, Receipt, Retrieval

MAX_MATCHES = 1000
CONNECT_TIMEOUT_S = 10
_ROUND_NUMBER = 25

# These libraries log queries and addresses, and with them patients' names.
for _library in ("pynetdicom", "dicomweb_client", "urllib3"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)


class Client(ABC):
    """A way to one archive. Each call connects anew and leaves nothing open."""

    def __init__(self, node: Node) -> None:
        node.check()
        self.node = node
        self._cancelled = threading.Event()
        self._sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._sockets_lock = threading.Lock()

    def cancel(self) -> None:
        """From any thread, end the running call and refuse later ones."""
        self._cancelled.set()
        self._hang_up()

    @abstractmethod
    def test(self) -> str:
        """Return what works, or raise PacsError."""

    def find_studies(self, query: Query) -> Matches[StudyMatch]:
        """Return the matching studies, latest first."""
        # Some archives match names by letter case.
        names = dict.fromkeys((query.name, query.name.upper(), query.name.title()))
        matches = self._gather([replace(query, name=name).as_keys() for name in names], StudyMatch.of)
        found = [match for match in matches.found if match.study.uid and query.admits(match)]
        found.sort(key=lambda match: match.study.date or datetime.date.min, reverse=True)
        return Matches(tuple(found), matches.problem)

    def find_series(self, study: StudyMatch) -> Matches[SeriesMatch]:
        """Return a study's series, by number."""
        matches = self._gather([study.series_keys()], SeriesMatch.of)
        found = sorted((match for match in matches.found if match.uid), key=lambda match: match.number or 0)
        return Matches(tuple(found), matches.problem)

    def retrieve(
        self,
        study: StudyMatch,
        folder: Path,
        series: SeriesMatch | None = None,
        progress: Progress = lambda done, total: None,
    ) -> Retrieval:
        """Fetch a study, or one of its series, into `folder`. Raise PacsError if nothing arrives."""
        inbox = Inbox(study, series, folder, progress, (series or study).instances)
        try:
            self._fetch(inbox)
        except PacsError as error:
            if isinstance(error, Cancelled) and not inbox.files:
                raise
            inbox.problems.append(str(error))
        retrieval = inbox.outcome()
        if not retrieval.files:
            raise PacsError(f"Nothing arrived. {retrieval.problem}")
        return retrieval

    def send(self, items: Sequence[Outgoing], progress: Progress = lambda done, total: None) -> Delivery:
        """Send objects, and return a receipt for each, whatever goes wrong."""
        receipts: list[Receipt] = []
        try:
            for receipt in self._store(items) if items else ():
                receipts.append(receipt)
                progress(len(receipts), len(items))
        except ThyroViewError as error:
            receipts += [Receipt(item, False, str(error)) for item in items[len(receipts) :]]
        return Delivery(tuple(receipts))

    @abstractmethod
    def _find(self, keys: Keys) -> Generator[Dataset, None, None]:
        """Yield matches, of series if `keys` has their UID. Raise PacsError if the list ends early."""

    @abstractmethod
    def _fetch(self, inbox: Inbox) -> None: ...

    @abstractmethod
    def _store(self, items: Sequence[Outgoing]) -> Iterator[Receipt]: ...

    def _gather(self, queries: list[Keys], convert: Callable[[Dataset], Match]) -> Matches[Match]:
        found: dict[Match, None] = {}
        try:
            for keys in queries:
                with closing(self._find(keys)) as datasets:
                    for match in map(convert, datasets):
                        if len(found) == MAX_MATCHES and match not in found:
                            raise PacsError(f"Only the first {MAX_MATCHES:,} are listed; narrow the search.")
                        found[match] = None
        except PacsError as error:
            if not found or isinstance(error, Cancelled):
                raise
            return Matches(tuple(found), f"The list is incomplete. {error}")
        # Some archives stop at their limit, or one past it, without a sign. Limits are round numbers.
        at_limit = len(found) >= _ROUND_NUMBER and len(found) % _ROUND_NUMBER < 2
        return Matches(
            tuple(found), "This may be the archive's own limit; narrow the search." if at_limit else ""
        )

    def _watch(self, connection: socket.socket) -> None:
        """Put a connection within reach of `cancel`."""
        with self._sockets_lock:
            self._sockets.add(connection)
        if self._cancelled.is_set():
            self._hang_up()

    def _hang_up(self) -> None:
        """Neither library can be interrupted while it waits, but both notice a closed connection."""
        with self._sockets_lock:
            for connection in self._sockets:
                with suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def _check_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled("Cancelled.")

    def _failure(self, cause: str) -> PacsError:
        self._check_cancelled()
        return PacsError(f"{self.node.name} ({self.node.address}) {cause}.")

    def _network_failure(self, error: BaseException | None) -> PacsError:
        """Explain a failure by its deepest cause. A library's own message may quote the query."""
        cause = "closed the connection before it had finished"
        while error is not None:
            if isinstance(error, ssl.SSLCertVerificationError):
                return self._failure(
                    f"has a certificate that is not trusted: {error.verify_message.rstrip('.')}"
                )
            if isinstance(error, ssl.SSLError):
                cause = f"did not agree on TLS ({error.reason}); check that it uses TLS and accepts our certificate"
            elif isinstance(error, TimeoutError):
                cause = "did not answer in time"
            elif isinstance(error, ConnectionRefusedError):
                cause = "refused the connection; check the address and port, and that it is running"
            elif isinstance(error, OSError) and error.strerror and not isinstance(error, ConnectionError):
                cause = f"cannot be reached: {error.strerror}"
            error = error.__cause__ or error.__context__
        return self._failure(cause)
