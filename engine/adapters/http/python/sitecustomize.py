"""Python imports this as it starts. It tells Offbook what the OpenAI Agents SDK's requests do not show.

A header holds the spans that a request is made in, which the SDK opens even with tracing off, and what tools have raised.
With an SDK whose internals differ there is no header, and the app runs as it would have.
"""

import collections
import contextlib
import importlib.machinery
import importlib.util
import itertools
import json
import os
import sys

SPAN_TYPES = ("agent", "function", "guardrail")
ids = itertools.count(1)
tool_errors = collections.deque(maxlen=100)


def enclosing_spans(span):
    return getattr(span, "offbook_spans", [])


def report_requests():
    from agents.tracing.scope import Scope
    from openai._base_client import BaseClient

    set_current_span, build_request = Scope.set_current_span, BaseClient._build_request
    endpoint = os.environ["OPENAI_BASE_URL"].rpartition("/")[0]

    def set_linked_span(span):
        with contextlib.suppress(Exception):
            if not hasattr(span, "offbook_spans"):
                data = span.span_data
                own = [{"id": next(ids), "type": data.type, "name": data.name}] if data.type in SPAN_TYPES else []
                span.offbook_spans = own + enclosing_spans(Scope.get_current_span())
        return set_current_span(span)

    def build_request_with_report(*args, **kwargs):
        request = build_request(*args, **kwargs)
        with contextlib.suppress(Exception):
            if str(request.url).startswith(endpoint):
                report = {"spans": enclosing_spans(Scope.get_current_span()), "toolErrors": list(tool_errors)}
                request.headers["x-offbook-report"] = json.dumps(report)
        return request

    Scope.set_current_span = staticmethod(set_linked_span)
    BaseClient._build_request = build_request_with_report


def collect_tool_errors():
    tool = sys.modules["agents.tool"]
    word_failure = tool.maybe_invoke_function_tool_failure_error_function

    def collect_and_word_failure(*args, **kwargs):
        with contextlib.suppress(Exception):
            error = kwargs["error"]
            text = f"{type(error).__name__}: {error}"[:500]
            tool_errors.append({"id": next(ids), "callId": kwargs["context"].tool_call_id, "text": text})
        return word_failure(*args, **kwargs)

    tool.maybe_invoke_function_tool_failure_error_function = collect_and_word_failure


class AgentsImportHook:
    """Hooks the SDK once the app has imported it. Importing it here would slow down every other program."""

    def find_spec(self, name, path, target=None):
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == "agents.tool" else None
        if spec and spec.loader:
            exec_module = spec.loader.exec_module

            def exec_and_hook(module):
                exec_module(module)
                for hook in (report_requests, collect_tool_errors):
                    with contextlib.suppress(Exception):
                        hook()

            spec.loader.exec_module = exec_and_hook
        return spec


def run_shadowed_sitecustomize():
    later_paths = sys.path[sys.path.index(os.path.dirname(__file__)) + 1 :]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", later_paths)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, AgentsImportHook())
run_shadowed_sitecustomize()
