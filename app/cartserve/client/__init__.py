"""A Python client of the service."""

from cartserve.client.client import Client
from cartserve.client.remote_model import RemoteModel

__all__ = ["Client", "RemoteModel"]
