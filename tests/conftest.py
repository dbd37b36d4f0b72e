import os
import shutil

import pytest

from cartserve.training.boosting import row_layout
from cartserve.training.sorting import sparse_columns
from cartserve.training.warm_up import warm_up
from tests.support.front_ends import find_program
from tests.support.postgres import Cluster, find_programs
from tests.support.server import Process


def _needed(found, what):
    if not found:
        stop = pytest.fail if os.environ.get("REQUIRE_ALL_TESTS") else pytest.skip
        stop(f"{what} is not installed")
    return found


@pytest.fixture(scope="session")
def chromium():
    return _needed(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")


@pytest.fixture(scope="session")
def firefox_program():
    return _needed(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")


@pytest.fixture(scope="session")
def graphviz():
    return _needed(shutil.which("dot"), "Graphviz")


@pytest.fixture(scope="session")
def nginx():
    return _needed(find_program("nginx"), "nginx")


@pytest.fixture(scope="session")
def pgbouncer():
    return _needed(find_program("pgbouncer"), "PgBouncer")


@pytest.fixture(scope="session")
def postgres_programs():
    return _needed(find_programs(), "The PostgreSQL server")


@pytest.fixture(scope="session")
def postgres(postgres_programs):
    cluster = Cluster(postgres_programs)
    yield cluster
    cluster.remove()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    # `make test-newest` loads this file too, and installs no SQL engines.
    from tests.support.engines import ZONE, local_spark

    _needed(shutil.which("java"), "Java")
    with local_spark(tmp_path_factory.mktemp("spark")) as session:
        session.conf.set("spark.sql.session.timeZone", ZONE)
        yield session


@pytest.fixture(scope="session")
def kernels():
    """Compile once here, so that servers find the kernels in the cache."""
    warm_up()


@pytest.fixture
def keep_sparse(monkeypatch):
    """Switch the sparse form of mostly constant columns on for a table of any size, or off."""

    def switch(is_on):
        monkeypatch.setattr(sparse_columns, "_FEWEST_CELLS", 0)
        for module in (sparse_columns, row_layout):
            monkeypatch.setattr(module, "FEWEST_SPARSE_COLUMNS", 1 if is_on else 10**9)

    return switch


def _store(database, request, folder):
    if database == "sqlite":
        return {"data_dir": folder / "data"}
    return {"database_url": request.getfixturevalue("postgres").new_database()}


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store(request, tmp_path):
    """The settings for a new store, on each database."""
    return _store(request.param, request, tmp_path)


@pytest.fixture
def launch(tmp_path, kernels):
    """Starts processes, and ends them after the test."""
    started = []

    def start(*arguments, **settings):
        settings = {"data_dir": tmp_path / "data"} | settings
        started.append(Process(tmp_path / f"{len(started)}.log", *arguments, **settings))
        return started[-1].start()

    yield start
    for process in started:
        process.kill()


def pytest_generate_tests(metafunc):
    if "server" in metafunc.fixturenames:
        on_both = metafunc.definition.get_closest_marker("both_databases")
        postgresql = pytest.param("postgresql", marks=[] if on_both else [pytest.mark.slow])
        metafunc.parametrize("server", ["sqlite", postgresql], indirect=True, scope="session")


@pytest.fixture(scope="session")
def server_on(request, tmp_path_factory, kernels):
    """Gives a database's server. Each is started once, however often tests turn to the other."""
    servers = {}

    def running(database):
        if database not in servers:
            folder = tmp_path_factory.mktemp("server")
            servers[database] = Process(folder / "log", **_store(database, request, folder)).start()
        return servers[database]

    yield running
    for process in servers.values():
        process.stop()
    for process in servers.values():
        assert process.events("unhandled") + process.events("training_error") == []


@pytest.fixture(scope="session")
def server(request, server_on):
    """On each database. PostgreSQL is left to the slow tests, except under `both_databases`."""
    return server_on(request.param)


@pytest.fixture(scope="session")
def sqlite_server(server_on):
    """For tests in which the database plays no part."""
    return server_on("sqlite")


@pytest.fixture(scope="session")
def client(server):
    return server.client


@pytest.fixture(scope="session")
def loans(client):
    return client.train_loans(hyperparameters={"max_depth": -1})
