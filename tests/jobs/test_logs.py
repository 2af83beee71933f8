import ast
import json
import logging
from pathlib import Path

from tests.acceptance.processes import until
from unmingle.jobs.logs import JsonFormatter, event, log_fields
from unmingle.jobs.periodic import run_periodically

ROOT = Path(__file__).parents[2]


def lines(caplog):
    return [json.loads(line) for line in caplog.text.splitlines()]


def test_fields_come_from_the_call_and_its_context_and_never_from_the_message(caplog):
    caplog.handler.setFormatter(JsonFormatter())
    with log_fields(request_id="r"):
        logging.warning("Anything", extra=event("job_failed", job_id="j"))
    logging.warning("Job %s", "j")
    ours, a_librarys = lines(caplog)
    assert (ours["event"], ours["job_id"], ours["request_id"]) == ("job_failed", "j", "r")
    assert a_librarys.keys() == {"time", "level", "logger", "pid", "message"}


def test_a_background_task_logs_with_the_fields_of_whoever_started_it(caplog):
    caplog.handler.setFormatter(JsonFormatter())
    with log_fields(job_id="j"), run_periodically("divide", lambda: 1 / 0, 0.01):
        (line,) = until(lambda: lines(caplog), 10)
    assert (line["event"], line["task"], line["job_id"]) == ("periodic_task_failed", "divide", "j")


def test_every_logging_call_names_an_event():
    calls = [
        ast.unparse(node)
        for folder in ("unmingle/jobs", "app", "worker")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("logger.")
    ]
    assert calls
    assert [call for call in calls if "extra=event('" not in call] == []
