"""The only place where results and errors meet AnsibleModule."""

from __future__ import annotations

import traceback
from typing import TYPE_CHECKING, Any, Callable

from .errors import BerthError, describe

if TYPE_CHECKING:
    from ansible.module_utils.basic import AnsibleModule


def run_module(module: AnsibleModule, work: Callable[[], dict[str, Any]]) -> None:
    """Exits with what `work` returns, which may hold `warnings`, `diff`, and `failed` with `msg`."""
    try:
        result = work()
    except Exception as error:
        result = {"changed": False, "failed": True, "msg": describe(error)}
        if isinstance(error, BerthError):
            result.update(error.details)
        elif not isinstance(error, OSError) and module._verbosity >= 3:
            result["exception"] = traceback.format_exc()
    result = _printable(result)
    for warning in dict.fromkeys(result.pop("warnings", ())):
        module.warn(warning)
    if not module._diff:
        result.pop("diff", None)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)


def _printable(value: Any) -> Any:
    """Ansible refuses a result that holds bytes which are not UTF-8."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
    if isinstance(value, dict):
        return {_printable(key): _printable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_printable(item) for item in value]
    return value
