"""Requests of great cost, at their real sizes. Only the budget is smaller than a machine's."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support import heavy
from tests.support.heavy import MemoryWatch, abandoned, at_once, drain
from tests.support.server import Process, eventually, is_running, refusal

GIB = 1 << 30
BUDGET = 2 * GIB
ONE_TENSOR = {"inputs": [{"name": "x0", "datatype": "FP64", "shape": [1], "data": [1]}]}


@pytest.fixture(scope="module")
def service(tmp_path_factory, kernels):
    folder = tmp_path_factory.mktemp("heavy")
    settings = {"data_dir": folder / "data", "request_memory_bytes": BUDGET, "busy_seconds": 4}
    process = Process(folder / "log", **settings).start()
    yield process
    process.stop()
    assert process.events("unhandled") + process.events("task_process_died") == []


@pytest.fixture(scope="module")
def small(service):
    return service.client.train(X=[[0], [1]], y=["a", "b"])["id"]


@pytest.fixture(autouse=True)
def within_memory(service, small):
    with MemoryWatch(service) as memory:
        yield
    assert memory.api < GIB
    assert memory.tasks < BUDGET
    assert service.client.predict(small, file=b"x0\n1\n")["predictions"] == ["b"]


def cpu_seconds(processes):
    return {process.pid: sum(process.cpu_times()[:2]) for process in processes}


def busy_processes(server):
    """The task processes that are computing."""
    processes = server.task_processes()
    try:
        before = cpu_seconds(processes)
        psutil.wait_procs(processes, 0.2)
        return [pid for pid, spent in cpu_seconds(processes).items() if spent > before[pid]]
    except psutil.NoSuchProcess:
        return busy_processes(server)


@pytest.mark.parametrize(
    ("file", "limit"),
    [
        (heavy.parquet_of_one_text, "CARTSERVE_MAX_BYTES"),
        (heavy.workbook_of_one_text, "CARTSERVE_REQUEST_MEMORY_BYTES"),
        (heavy.workbook_with_a_stray_cell, "CARTSERVE_REQUEST_MEMORY_BYTES"),
    ],
)
def test_a_small_file_that_unpacks_to_gigabytes_names_the_limit(service, file, limit):
    assert len(file()) < 1_100_000
    assert limit in refusal(service.client.send_table("/preview", file=file()), 413)


def test_a_stray_cell_in_a_narrow_sheet_is_left_out(service):
    preview = service.client.send_table("/preview", file=heavy.workbook_with_a_stray_cell(5)).json()
    assert (preview["rows"], preview["warnings"][-1]["code"]) == (20, "rows_below_table")


@pytest.mark.slow
def test_answers_of_a_thousand_classes_are_streamed(service):
    path = f"/models/{heavy.many_classes(service.client)['id']}/predict"
    for count, n_rows in ((1, 199_000), (8, 30_000)):
        body = heavy.one_cell_rows(n_rows)
        answers = at_once(count, lambda body=body: drain(service.client, path, body))
        assert 200 in {response.status_code for response, _ in answers} <= {200, 503}
        assert all(size > 4000 * n_rows for response, size in answers if response.is_success)
    answer = service.client.post(path, content=heavy.one_cell_rows(1001)).json()
    likeliest = [answer["classes"][row.index(1)] for row in answer["probabilities"]]
    assert likeliest == answer["predictions"] == [f"class {row % 10}" for row in range(1001)]


@pytest.mark.slow
def test_twelve_large_bodies_at_once_wait_and_are_then_told_to_come_back(service, small):
    body = heavy.json_of(200_000_000)
    answers = at_once(12, lambda: drain(service.client, f"/models/{small}/predict", body))
    assert {response.status_code for response, _ in answers} == {413, 503}
    for response, text in answers:
        limit = "BUSY_SECONDS" if response.status_code == 503 else "REQUEST_MEMORY_BYTES"
        assert limit in json.loads(text)["detail"]
        assert ("retry-after" in response.headers) == (response.status_code == 503)


def test_predictions_go_on_while_a_large_body_is_parsed(service, small):
    body, path = heavy.json_of(111_000_000), f"/models/{small}/predict"
    with ThreadPoolExecutor(1) as thread:
        large = thread.submit(drain, service.client, path, body)
        (parser,) = eventually(
            lambda: [each for each in service.task_processes() if each.memory_info().rss > GIB / 2]
        )
        parser.suspend()
        try:
            assert service.client.predict(small, X=[[1]])["predictions"] == ["b"]
            assert not large.done()
        finally:
            parser.resume()
        assert large.result()[0].status_code == 200


def test_other_work_goes_on_after_clients_leave_their_counterfactuals(service):
    client = service.client
    model, request = heavy.bushy_tree(client)
    path = f"/models/{model['id']}/counterfactuals"
    with abandoned(service, 8, "POST", path, **request, limit=100):
        eventually(lambda: busy_processes(service))
    eventually(lambda: not busy_processes(service), seconds=5)
    assert len(client.predict(model, "?explain=true", X=request["X"][:50])["explanations"]) == 50
    assert len(client.nodes(model)) == 399
    assert len(client.post(path, json=request).json()["results"]) == 9000
    client.train_loans()


def test_short_work_passes_long_previews_which_end_with_their_clients(service, small):
    with abandoned(service, 8, "POST", "/preview", file=heavy.gzip_of_many_rows()):
        eventually(lambda: busy_processes(service))
        assert service.client.post(f"/v2/models/{small}/infer", json=ONE_TENSOR).status_code == 200
        assert eventually(lambda: service.client.get(f"/models/{small}/tree").is_success)
        assert busy_processes(service)
    eventually(lambda: not busy_processes(service), seconds=5)


def test_waits_end_when_their_clients_leave(launch):
    server = launch("serve", "--no-worker")
    path = f"/models/{server.client.submit(X=[[0], [1]], y=['a', 'b'])}?wait=3600"

    def ended():
        return [line for line in server.events("request") if line["route"] == "/models/{id}"]

    with abandoned(server, 300, "GET", path):
        assert server.client.read(path.replace("3600", "0.5"))["status"] == "queued"
    eventually(lambda: len(ended()) == 301)


def test_a_request_past_its_time_limit_is_stopped(launch):
    server = launch("serve", "--no-worker", request_seconds=0.5)
    response = server.client.send_table("/preview", file=heavy.gzip_of_many_rows())
    assert "0.5 seconds, the limit (CARTSERVE_REQUEST_SECONDS)" in refusal(response, 413)
    eventually(lambda: server.task_processes() == [])


def test_a_request_outlives_its_process_and_the_fork_server(launch):
    server, table = launch("serve", "--no-worker"), heavy.gzip_of_many_rows(2_000_000)

    def at_work():
        """A process that was only just forked does not have the request yet."""
        return [each for each in server.task_processes() if sum(each.cpu_times()[:2]) > 0.1]

    with ThreadPoolExecutor(1) as thread:
        preview = thread.submit(server.client.send_table, "/preview", file=table)
        for victim in [*eventually(at_work), *server.fork_servers()]:
            victim.kill()
        assert preview.result().json()["rows"] == 2_000_000
    assert server.events("task_process_died")
    server.client.send_table("/preview", file=b"a\n1\n").raise_for_status()
    family = [*server.task_processes(), *server.fork_servers()]
    server.kill()
    eventually(lambda: not any(map(is_running, family)))


def test_a_damaged_file_prints_nothing_to_the_log(service):
    whole = heavy.parquet_of_one_text(10)
    for start in range(4, len(whole) - 8, 7):
        spoiled = whole[:start] + b"\xff\xff" + whole[start + 2 :]
        assert service.client.send_table("/preview", file=spoiled).status_code in (200, 413, 422)
    assert service.events("request")  # Reading them shows that every line is JSON.
