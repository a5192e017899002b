"""Turns the collection's functions into Ansible filters."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Callable, Iterator, Mapping

from ansible.errors import AnsibleFilterError

from ..module_utils._host.errors import BerthError, unknown


@contextmanager
def filter_errors() -> Iterator[None]:
    """Turns a `BerthError` into the error that Ansible prints without a traceback."""
    try:
        yield
    except BerthError as error:
        raise AnsibleFilterError(str(error)) from None


def dispatcher(operations: Mapping[str, Callable[..., Any]]) -> Callable[..., Any]:
    """A filter whose first argument names the operation. The operation gets the input and the other arguments."""

    def dispatch(value: Any, operation: str, *arguments: Any, **keywords: Any) -> Any:
        with filter_errors():
            if operation not in operations:
                raise unknown("operation", operation, operations)
            return operations[operation](value, *arguments, **keywords)

    return dispatch
