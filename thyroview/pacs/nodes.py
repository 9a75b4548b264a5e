"""The archives that the user has set up. There are none at first, and nothing connects until there is one."""

import ipaddress
import re
import ssl
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar
from urllib.parse import urlsplit

from thyroview.errors import ThyroViewError


class PacsError(ThyroViewError):
    """An archive is set up wrongly, cannot be reached, or refused. The message holds no patient's identity."""


class Cancelled(PacsError):
    """The user stopped a transfer."""


class Protocol(StrEnum):
    DIMSE = "dimse"
    DICOMWEB = "dicomweb"


class RetrieveBy(StrEnum):
    GET = "C-GET"
    MOVE = "C-MOVE"


class Login(StrEnum):
    NONE = "none"
    PASSWORD = "password"
    TOKEN = "token"


@dataclass(frozen=True)
class Node:
    """One archive. Its password or token is not here but in the system's keyring.

    Attributes:
        listen_port: Where C-MOVE delivers; open only during a retrieval.
        ca_file: Certificates to trust in place of the system's.
        certificate_file: This workstation's own certificate, with its key here or in `key_file`.
        timeout_s: The longest silence to wait through, however long a transfer takes.
    """

    name: str = "PACS"
    protocol: Protocol = Protocol.DIMSE
    host: str = ""
    port: int = 104
    called_ae: str = ""
    calling_ae: str = "THYROVIEW"
    retrieve_by: RetrieveBy = RetrieveBy.GET
    listen_port: int = 11112
    tls: bool = False
    url: str = ""
    login: Login = Login.NONE
    user: str = ""
    ca_file: str = ""
    certificate_file: str = ""
    key_file: str = ""
    timeout_s: float = 30.0

    @property
    def address(self) -> str:
        """Where the archive is, for messages."""
        return self.url if self.protocol is Protocol.DICOMWEB else f"{self.host}:{self.port}"

    def check(self) -> None:
        """Raise PacsError for what is missing or unsafe."""
        problem = self._web_problem() if self.protocol is Protocol.DICOMWEB else self._dimse_problem()
        if not 0 < self.timeout_s <= 3600:
            problem = "the time-out must be above zero and at most an hour"
        if problem:
            raise PacsError(f"{self.name}: {problem}.")

    def tls_context(self, purpose: ssl.Purpose = ssl.Purpose.SERVER_AUTH) -> ssl.SSLContext:
        """Return TLS 1.2 or later that always verifies the other side."""
        try:
            context = ssl.create_default_context(purpose, cafile=self.ca_file or None)
            context.minimum_version, context.verify_mode = ssl.TLSVersion.TLSv1_2, ssl.CERT_REQUIRED
            if not self.ca_file:
                context.load_default_certs(purpose)
            if self.certificate_file:
                # Without a password, OpenSSL would ask for one on the terminal.
                context.load_cert_chain(self.certificate_file, self.key_file or None, password="")
        except OSError as error:
            cause = error.strerror or error
            raise PacsError(f"{self.name}: a certificate or key file cannot be used ({cause}).") from None
        return context

    def _dimse_problem(self) -> str:
        if not re.fullmatch(r"[\w.:%-]+", self.host):
            return "give its host name or IP address"
        if not (0 < self.port < 65536 and 0 < self.listen_port < 65536):
            return "a port runs from 1 to 65535"
        if not all(
            re.fullmatch(r"[!-\[\]-~][ -\[\]-~]{0,15}", ae) for ae in (self.called_ae, self.calling_ae)
        ):
            return "each AE title needs 1 to 16 plain characters, and no backslash"
        if self.tls and self.retrieve_by is RetrieveBy.MOVE and not self.certificate_file:
            return "C-MOVE over TLS needs this workstation's own certificate"
        return ""

    def _web_problem(self) -> str:
        try:
            parts = urlsplit(self.url)
            usable = (
                parts.scheme in ("http", "https") and parts.port != 0 and not (parts.query or parts.fragment)
            )
        except ValueError:
            usable = False
        if not usable or not parts.hostname:
            return "give its address, starting with https:// or http://"
        if parts.username is not None:
            return "leave the user and password out of the address, and give them as the login"
        if self.login is not Login.NONE and parts.scheme == "http" and not _is_this_machine(parts.hostname):
            return "a login is sent only over https://"
        return ""


@dataclass(frozen=True)
class PacsSettings:
    """`last_used` is a node's name."""

    section: ClassVar[str] = "pacs"
    nodes: tuple[Node, ...] = ()
    last_used: str = ""


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
