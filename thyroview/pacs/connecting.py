"""From a node's settings to a client, importing only its protocol's library."""

from thyroview.pacs.client import Client
from thyroview.pacs.nodes import Node, Protocol


def client_for(node: Node) -> Client:
    """Return a client, which has not connected yet."""
    if node.protocol is Protocol.DICOMWEB:
        from thyroview.pacs.dicomweb import WebClient

        return WebClient(node)
    from thyroview.pacs.dimse import DimseClient

    return DimseClient(node)
