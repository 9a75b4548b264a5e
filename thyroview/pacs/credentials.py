"""Passwords and tokens: in the system's keyring, or in memory where there is none. Never in a file of ours."""

from contextlib import suppress

import keyring
from keyring.errors import KeyringError

from thyroview.pacs.nodes import Node, PacsError

_SERVICE = "ThyroView PACS"
_for_this_run: dict[str, str] = {}


def keep_secret(node: Node, secret: str) -> bool:
    """Store a node's secret, and tell whether it will outlast this run."""
    try:
        keyring.set_password(_SERVICE, _account(node), secret)
    except KeyringError:
        _for_this_run[_account(node)] = secret
        return False
    _for_this_run.pop(_account(node), None)
    return True


def secret_of(node: Node) -> str:
    """Return a node's password or token."""
    secret = _for_this_run.get(_account(node))
    with suppress(KeyringError):
        secret = secret or keyring.get_password(_SERVICE, _account(node))
    if not secret:
        raise PacsError(f"{node.name}: enter its {node.login} in the PACS settings.")
    return secret


def forget_unused_secret(node: Node, remaining: tuple[Node, ...]) -> None:
    """Erase the secret of a node that was removed or changed, unless another has the same login."""
    if _account(node) not in map(_account, remaining):
        _for_this_run.pop(_account(node), None)
        with suppress(KeyringError):
            keyring.delete_password(_SERVICE, _account(node))


def _account(node: Node) -> str:
    """The address is part of it, so that a changed address is never sent the old one's secret."""
    return f"{node.login} {node.user} {node.url.rstrip('/')}"
