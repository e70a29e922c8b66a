"""A real MongoDB server for tests, on loopback."""

import contextlib
import functools
import importlib.util
import itertools
import socket
import subprocess
import tempfile
import threading
import uuid

import pytest

from tests.needs import need
from tests.tools import MONGOD


@contextlib.contextmanager
def running_mongod():
    """Yields the address of a new, empty server."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        options = ["--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", str(port), "--nounixsocket"]
        with subprocess.Popen([MONGOD, *options], stdout=subprocess.PIPE, text=True) as server:
            try:
                said = list(
                    itertools.takewhile(lambda line: "Waiting for connections" not in line, server.stdout)
                )
                assert server.poll() is None, said[-5:]
                threading.Thread(target=server.stdout.read, daemon=True).start()
                yield f"127.0.0.1:{port}"
            finally:
                server.kill()


class Database:
    """A new database. `pymongo` is the driver's view of it."""

    def __init__(self, client, address):
        self.address = address
        self.pymongo = client[f"test_{uuid.uuid4().hex}"]

    def uri(self, collection, credentials=""):
        return f"mongodb://{credentials}{self.address}/{self.pymongo.name}.{collection}"

    def holding(self, documents, name="input", **options):
        """The URI of a new collection of these documents."""
        self.pymongo.create_collection(name, **options).insert_many([dict(one) for one in documents])
        return self.uri(name)


@functools.cache
def _server(config):
    import pymongo

    lifetime = contextlib.ExitStack()
    config.add_cleanup(lifetime.close)
    address = lifetime.enter_context(running_mongod())
    return lifetime.enter_context(pymongo.MongoClient(address)), address


@pytest.fixture
def database(pytestconfig):
    need(importlib.util.find_spec("pymongo") and MONGOD.exists(), "MongoDB (run scripts/install-mongodb)")
    return Database(*_server(pytestconfig))
