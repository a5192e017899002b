"""Where the collection's errors meet Ansible's filters."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Iterator

from ansible.errors import AnsibleFilterError

from ..module_utils._host.errors import BerthError


@contextmanager
def filter_errors() -> Iterator[None]:
    """Turn a refusal into the error that Ansible prints without a traceback."""
    try:
        yield
    except BerthError as error:
        raise AnsibleFilterError(str(error)) from None
