"""The only place where options, results and errors meet AnsibleModule."""

from __future__ import annotations

import signal
import traceback
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule

from . import progress
from .errors import BerthError, describe
from .inputs import read_options


class Module(AnsibleModule):  # type: ignore[misc]
    """An AnsibleModule whose list and text options pass through `read_options` before they are validated."""

    def _load_params(self) -> None:
        super()._load_params()
        warnings: list[str] = []
        try:
            self.params: dict[str, Any] = read_options(self.argument_spec, self.params, warnings)
        except BerthError as error:
            self.fail_json(msg=str(error), invocation={})
        for warning in warnings:
            self.warn(warning)


def run_module(module: AnsibleModule, work: Callable[[], dict[str, Any]]) -> None:
    """Exits with what `work` returns, which may hold `warnings`, `diff`, and `failed` with `msg`."""
    # A lost connection hangs up the terminal, which would leave the work half done. Not SIG_IGN: containers and
    # scripts would inherit that.
    signal.signal(signal.SIGHUP, lambda _number, _frame: None)
    result = _printable({**result_of(module, work), **progress.for_result()})
    for warning in dict.fromkeys(result.pop("warnings", ())):
        module.warn(warning)
    if not module._diff:
        result.pop("diff", None)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)


def result_of(module: AnsibleModule, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What `work` returns, or the failure that its error stands for."""
    try:
        return work()
    except Exception as error:
        result = {"changed": False, "failed": True, "msg": describe(error)}
        if isinstance(error, BerthError):
            result.update(error.details)
        elif not isinstance(error, OSError) and module._verbosity >= 3:
            result["exception"] = traceback.format_exc()
        return result


def _printable(value: Any) -> Any:
    """Replaces bytes that are not UTF-8, for which Ansible would refuse the result."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
    if isinstance(value, dict):
        return {_printable(key): _printable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_printable(item) for item in value]
    return value
