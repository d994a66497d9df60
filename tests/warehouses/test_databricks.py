"""Databricks' driver is too heavy for the tests, so these errors are made in its shape."""

from importlib.util import find_spec

import pytest

from jobs.runtime.errors import Failure, Transient
from jobs.sources.sql.errors import Denied, failure_of


class RequestError(Exception):
    def __init__(self, message, context=None):
        super().__init__(message)
        self.message, self.context = message, context or {}


class ServerOperationError(RequestError):
    pass


def failure(error, connected=True):
    query = "SELECT connection_id FROM activity"
    return failure_of("jobs.cases", "warehouse", query, error, connected=connected)


@pytest.mark.skipif(find_spec("databricks") is not None, reason="the extra is installed")
def test_without_its_driver_it_names_the_extra(team):
    team.set("sources.warehouse", url="databricks://127.0.0.1?http_path=/sql/1.0/warehouses/1")
    assert 'install Duebell with the extra "[databricks]"' in team.run().detail


@pytest.mark.parametrize(
    ("message", "named"),
    [
        (
            "[CAST_INVALID_INPUT] The value 'private: can't connect\naccess denied' of the type "
            '"STRING" cannot be cast to "INT" because it is malformed. SQLSTATE: 22018',
            "CAST_INVALID_INPUT",
        ),
        ("[USER_RAISED_EXCEPTION] private SQLSTATE: P0001", "USER_RAISED_EXCEPTION"),
        ("Job aborted: java.lang.NumberFormatException: private", "query history"),
    ],
)
def test_an_error_quotes_no_customer(message, named):
    result = failure(ServerOperationError(message))
    assert (type(result), "private" in str(result), named in str(result)) == (Failure, False, True)


@pytest.mark.parametrize(
    ("message", "kind", "words"),
    [
        (
            "[UNRESOLVED_COLUMN.WITH_SUGGESTION] A column with name `connection_id` cannot be "
            "resolved. SQLSTATE: 42703",
            Failure,
            "`connection_id` cannot be resolved",
        ),
        (
            "[INSUFFICIENT_PERMISSIONS] Insufficient privileges:\nUser does not have SELECT on "
            "Table 'main.support.activity'. SQLSTATE: 42501",
            Denied,
            "to grant it",
        ),
        ("Query has been timed out due to exceeding the limit", Failure, "warehouse.timeout"),
    ],
)
def test_an_error_about_the_query_is_shown(message, kind, words):
    result = failure(ServerOperationError(message))
    assert (type(result), words in str(result)) == (kind, True)


@pytest.mark.parametrize(
    ("status", "kind", "remedy"),
    [
        (401, Failure, "token_env"),
        (403, Failure, "token_env"),
        (404, Failure, "the path"),
        (503, Transient, "is up"),
    ],
)
def test_a_refused_token_is_told_from_an_outage(status, kind, remedy):
    error = RequestError("Error during request to server. ", {"http-code": status})
    result = failure(error, connected=False)
    assert type(result) is kind
    assert f"error {status}" in str(result)
    assert remedy in str(result)
