"""Python imports this as it starts. It tells Offbook which agent of the OpenAI Agents SDK makes each request.

The SDK opens its spans even with tracing off. A header names those that a request is made in, and Offbook removes it.
With an SDK whose internals differ there is no header, and the app runs as it would have.
"""

import contextlib
import importlib.machinery
import importlib.util
import itertools
import json
import os
import sys

SPAN_TYPES = ("agent", "function", "guardrail")
span_ids = itertools.count(1)


def enclosing_spans(span):
    return getattr(span, "offbook_spans", [])


def hook_agents_sdk():
    from agents.tracing.scope import Scope
    from openai._base_client import BaseClient

    set_current_span, build_request = Scope.set_current_span, BaseClient._build_request
    endpoint = os.environ["OPENAI_BASE_URL"].rpartition("/")[0]

    def set_linked_span(span):
        with contextlib.suppress(Exception):
            if not hasattr(span, "offbook_spans"):
                data = span.span_data
                own = [{"id": next(span_ids), "type": data.type, "name": data.name}] if data.type in SPAN_TYPES else []
                span.offbook_spans = own + enclosing_spans(Scope.get_current_span())
        return set_current_span(span)

    def build_request_with_spans(*args, **kwargs):
        request = build_request(*args, **kwargs)
        with contextlib.suppress(Exception):
            if str(request.url).startswith(endpoint):
                request.headers["x-offbook-spans"] = json.dumps(enclosing_spans(Scope.get_current_span()))
        return request

    Scope.set_current_span = staticmethod(set_linked_span)
    BaseClient._build_request = build_request_with_spans


class AgentsImportHook:
    """Hooks the SDK once the app has imported it. Importing it here would slow down every other program."""

    def find_spec(self, name, path, target=None):
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == "agents.tracing.scope" else None
        if spec:
            exec_module = spec.loader.exec_module

            def exec_and_hook(module):
                exec_module(module)
                with contextlib.suppress(Exception):
                    hook_agents_sdk()

            spec.loader.exec_module = exec_and_hook
        return spec


def run_shadowed_sitecustomize():
    later_paths = sys.path[sys.path.index(os.path.dirname(__file__)) + 1 :]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", later_paths)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, AgentsImportHook())
run_shadowed_sitecustomize()
