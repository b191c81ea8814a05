"""A result can show that its call failed, whatever the format's own flag says."""

import json

import pytest

from tui_eval.traces import read_trace


def status_of(format, result):
    text = result if isinstance(result, str) else json.dumps(result)
    if format == "openai":
        request = {"id": "1", "type": "function", "function": {"name": "t", "arguments": "{}"}}
        messages = [
            {"role": "assistant", "tool_calls": [request]},
            {"role": "tool", "tool_call_id": "1", "content": text},
        ]
    else:
        messages = [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "t", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": text}]},
        ]
    return read_trace(format, messages).tool_executions[0].status


@pytest.mark.parametrize("format", ["openai", "anthropic"])
@pytest.mark.parametrize(
    "result",
    [
        {"content": [{"type": "text", "text": "db down"}], "isError": True},
        {"error": "db down"},
        {"result": {"error": "db down"}},
        {"errcode": 40001, "errmsg": "下单失败"},
        {"error_code": 40001, "error_msg": "order failed"},
        {"error": {"code": 500}, "data": None},
        {"status": "error", "error_message": "orders database timed out"},
        {"success": False, "message": "db down"},
        {"data": None, "errors": [{"message": "db down"}]},
        "{'error': 'db down'}",
        "An error occurred while running the tool.",
        "Error executing tool t: db down",
        "Error: ValueError('x')\n Please fix your mistakes.",
        "No supplier.\n\nFix the errors and try again.",
    ],
)
def test_a_result_that_is_a_failure(format, result):
    assert status_of(format, result) == "error"


@pytest.mark.parametrize(
    "result",
    [
        {"error": None, "rows": [1]},
        {"error": None},
        {"error": False},
        {"error": 0.02},
        {"errcode": 0, "errmsg": "ok"},
        {"result": {"job": 7, "error": "out of memory"}},
        {"errors": ["line 3: unused import"]},
        {"job": 7, "status": "error", "error": "out of memory"},
        {"line": 4, "isError": True},
        {"content": [], "isError": False},
        [{"error": "disk full"}],
        "09:00 An error occurred while running the tool.",
        "{'error': ",
        {},
    ],
)
def test_data_about_errors_is_no_failure(result):
    assert status_of("anthropic", result) == "success"
    assert status_of("openai", result) == "unknown"


def test_one_line_of_error_counts_only_where_the_format_has_no_flag():
    assert status_of("openai", "Error: timeout") == "error"
    assert status_of("openai", "Error 503: down") == "error"
    assert status_of("openai", "错误：数据库连接超时") == "error"
    assert status_of("openai", "Error: disk full\nInfo: disk cleared") == "unknown"
    assert status_of("anthropic", "Error: timeout") == "success"


@pytest.mark.parametrize(
    ("result", "status"),
    [
        ("requests.ConnectionError: refused", "error"),
        ("Failed to fetch order A100: 503", "error"),
        ("Error fetching the order: no route", "error"),
        ("Request timed out", "error"),
        ("<html>\n<head><title>502 Bad Gateway</title></head>\n</html>", "error"),
        ("<html><head><title>502 recipes</title></head></html>", "unknown"),
        ({"detail": "Not Found"}, "error"),
        ("Traceback (most recent call last):\n  File 'a.py'\nKeyError: 1", "error"),
        ({"status": 500, "message": "Internal Server Error"}, "error"),
        ({"status": 500}, "unknown"),
        ({"url": "/shop", "status": 503, "message": "Down"}, "unknown"),
        ("Failed to deliver: nobody was home", "unknown"),
    ],
)
def test_a_caught_exception_counts_only_where_the_format_has_no_flag(result, status):
    assert status_of("openai", result) == status
    assert status_of("anthropic", result) == "success"
