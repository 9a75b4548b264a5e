"""QIDO-RS, WADO-RS and STOW-RS."""

import io
import itertools
import re
import ssl
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from socket import socket
from typing import Any

import requests
from dicomweb_client.web import DICOMwebClient
from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from requests.adapters import HTTPAdapter

from thyroview.errors import ThyroViewError
from thyroview.imaging.dicom.elements import UNDEFINED_LENGTH
from thyroview.pacs.client import CONNECT_TIMEOUT_S, MAX_MATCHES, Client
from thyroview.pacs.credentials import secret_of
from thyroview.pacs.matches import Keys, text
from thyroview.pacs.nodes import Login
from thyroview.pacs.transfers import Inbox, Outgoing, Receipt

PAGE_SIZE = 200
_AS_STORED = (("application/dicom", "*"),)
_NEEDS_ESCAPING = re.compile(r"[^\w.~-]+", re.ASCII)
_HTTP_CAUSES = {
    401: "did not accept the login",
    403: "does not allow this",
    404: "has nothing at this address",
}
_REFUSALS_OF_ONE_OBJECT = (400, 409, 413, 415)
_PROCESSING_FAILURE = 0x0110


class _Adapter(HTTPAdapter):
    """Uses our TLS settings, and reports each connection so that it can be cut."""

    def __init__(self, tls: ssl.SSLContext | None, watch: Callable[[socket], None]) -> None:
        super().__init__()
        self.init_poolmanager(1, 1, ssl_context=tls)

        def watched(pool: Any) -> Any:
            def connect(connection: Any) -> None:
                pool.ConnectionCls.connect(connection)
                watch(connection.sock)

            connection_class = type("Connection", (pool.ConnectionCls,), {"connect": connect})
            return type("Pool", (pool,), {"ConnectionCls": connection_class})

        pools = self.poolmanager.pool_classes_by_scheme
        self.poolmanager.pool_classes_by_scheme = {scheme: watched(pool) for scheme, pool in pools.items()}

    def request_url(self, request: requests.PreparedRequest, proxies: Any) -> str:
        """Leave the wild card unescaped, which is as valid and is all that some archives understand."""
        return str(super().request_url(request, proxies)).replace("%2A", "*")


class WebClient(Client):
    _response: requests.Response

    def test(self) -> str:
        with self._service() as service:
            for found in service.search_for_studies(limit=1):
                Dataset.from_json(found)
        return f"{self.node.name} answers queries{' over TLS' if self.node.url.startswith('https') else ''}."

    def _find(self, keys: Keys) -> Generator[Dataset, None, None]:
        """Some archives, Orthanc 1.10 among them, do not unescape a query, and so match nothing.

        They are asked again with a wild card for whatever needs escaping, and the answers are sifted here.
        """
        widened = {keyword: _NEEDS_ESCAPING.sub("*", value) for keyword, value in keys.items()}
        found = None
        for found in self._pages(keys):
            yield found
        if found is not None or widened == keys:
            return
        patterns = {
            keyword: re.compile("(^|=)" + re.escape(value).replace(r"\*", ".*"), re.IGNORECASE)
            for keyword, value in keys.items()
            if value != widened[keyword]
        }
        for count, found in enumerate(self._pages(widened)):
            if count == MAX_MATCHES:
                raise self._failure("found no match as asked; to be sure, add a date or an ID to the search")
            if all(pattern.search(text(found, keyword)) for keyword, pattern in patterns.items()):
                yield found

    def _pages(self, keys: Keys) -> Iterator[Dataset]:
        """Ask page by page until one brings nothing new, since an archive may keep its pages short."""
        study = keys["StudyInstanceUID"]
        filters = {
            keyword: value for keyword, value in keys.items() if value and keyword != "StudyInstanceUID"
        }
        wanted: dict[str, Any] = {"limit": PAGE_SIZE, "fields": list(keys), "search_filters": filters}
        seen, offset = set[tuple[str, ...]](), 0
        with self._service() as service:
            while True:
                if study:
                    page = service.search_for_series(study, offset=offset, **wanted)
                else:
                    page = service.search_for_studies(offset=offset, **wanted)
                offset, known = offset + len(page), len(seen)
                for found in map(Dataset.from_json, page):
                    seen.add(tuple(text(found, keyword) for keyword in keys))
                    yield found
                if len(seen) == known:
                    warning = self._response.headers.get("Warning", "").lower()
                    if len(page) >= PAGE_SIZE or "additional results" in warning or "exceeded" in warning:
                        raise self._failure("has more matches than it will list; narrow the search")
                    return

    def _fetch(self, inbox: Inbox) -> None:
        with self._service() as service:
            try:
                self._fetch_as(service, inbox, _AS_STORED)
            except requests.HTTPError:
                if self._response.status_code not in (400, 406):
                    raise
                self._fetch_as(service, inbox, None)

    def _fetch_as(self, service: DICOMwebClient, inbox: Inbox, media: tuple[tuple[str, str]] | None) -> None:
        study, series = inbox.study.study.uid, inbox.series
        for dataset in (
            service.iter_series(study, series.uid, media) if series else service.iter_study(study, media)
        ):
            if _is_cut_short(dataset):
                raise self._failure("sent an object that is cut short")
            inbox.take(_as_received(dataset))
        if self._response.status_code == 206:
            raise self._failure("says that it sent only a part")

    def _store(self, items: Sequence[Outgoing]) -> Iterator[Receipt]:
        with self._service() as service:
            for item in items:
                dataset = item.read()
                dataset.preamble = bytes(128)
                try:
                    service.store_instances([dataset])
                except requests.HTTPError:
                    if self._response.status_code not in _REFUSALS_OF_ONE_OBJECT:
                        raise
                yield _receipt(item, text(dataset, "SOPInstanceUID"), self._response)

    @contextmanager
    def _service(self) -> Iterator[DICOMwebClient]:
        node = self.node
        self._check_cancelled()
        with requests.Session() as session:
            session.trust_env = False  # A proxy or a .netrc that the user never gave us would see patients.
            session.verify = node.ca_file or True
            session.headers["Accept"] = "application/dicom+json"
            if node.login is Login.PASSWORD:
                session.auth = (node.user.encode(), secret_of(node).encode())  # type: ignore[assignment]
            elif node.login is Login.TOKEN:
                session.headers["Authorization"] = f"Bearer {secret_of(node)}"
            adapter = _Adapter(node.tls_context() if node.url.startswith("https") else None, self._watch)
            for scheme in ("http://", "https://"):
                session.mount(scheme, adapter)
            session.hooks["response"].append(self._heard)
            timeout = min(node.timeout_s, CONNECT_TIMEOUT_S), node.timeout_s
            try:
                service = DICOMwebClient(node.url.rstrip("/"), session, permissive_uid=True, timeout=timeout)
                service.set_http_retry_params(retry=False)
                yield service
            except ThyroViewError:
                raise
            except requests.HTTPError:
                code = self._response.status_code
                raise self._failure(f"{_HTTP_CAUSES.get(code, 'failed the request')} (HTTP {code})") from None
            except (
                Exception
            ) as error:  # A reply from anything but an archive breaks the parsers in every way.
                if isinstance(error, requests.RequestException) and not isinstance(error, ValueError):
                    raise self._network_failure(error) from None
                raise self._failure("gave a reply that is not DICOMweb, or is cut short") from None

    def _heard(self, response: requests.Response, **_: object) -> None:
        self._response = response
        if response.is_redirect:
            raise self._failure("redirects elsewhere, which is not followed; give the final address")


def _as_received(dataset: Dataset) -> bytes:
    """pydicom keeps the buffer that it parsed, unless it had to inflate that."""
    if not isinstance(file := getattr(dataset, "buffer", None), io.BytesIO):
        dataset.save_as(file := io.BytesIO())
    return file.getvalue()


def _is_cut_short(dataset: Dataset) -> bool:
    last = dataset.get_item(max(dataset.keys())) if dataset else None
    if isinstance(last, RawDataElement) and last.length != UNDEFINED_LENGTH:
        return len(last.value or b"") < last.length
    return last is None


def _receipt(item: Outgoing, instance_uid: str, response: requests.Response) -> Receipt:
    """An object is stored only if the reply lists it so: a login page also answers "200 OK"."""
    reply = Dataset()
    with suppress(ValueError, TypeError, AttributeError, KeyError, IndexError):
        body = response.json()
        reply = Dataset.from_json(body[0] if isinstance(body, list) else body)
    for failed in itertools.chain(
        reply.get("FailedSOPSequence") or (), reply.get("OtherFailuresSequence") or ()
    ):
        return Receipt.of(item, False, failed.get("FailureReason") or _PROCESSING_FAILURE)
    for stored in reply.get("ReferencedSOPSequence") or ():
        if response.ok and text(stored, "ReferencedSOPInstanceUID") == instance_uid:
            return Receipt.of(item, True, stored.get("WarningReason") or 0)
    verdict = "did not confirm that it stored this" if response.ok else "refused it"
    return Receipt(item, False, f"The archive {verdict} (HTTP {response.status_code}).")
