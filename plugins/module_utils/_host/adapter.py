"""The only place where results and errors meet AnsibleModule."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
import traceback
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule, _load_params

from .errors import BerthError, describe


def run_module(module: AnsibleModule, work: Callable[[], dict[str, Any]]) -> None:
    """Exits with what `work` returns, which may hold `warnings`, `diff`, and `failed` with `msg`."""
    # A lost connection hangs up the terminal, which would leave the work half done. Not SIG_IGN: containers and
    # scripts would inherit that.
    signal.signal(signal.SIGHUP, lambda _number, _frame: None)
    if sys.getfilesystemencoding() != "utf-8":
        _run_again_in_utf_8()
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


def _run_again_in_utf_8() -> None:
    """Under a locale such as de_DE.ISO-8859-1, a path in a config and the same path in a system call would differ."""
    # Only a new interpreter takes another encoding. Ansible's respawn_module mangles backslashes in older versions.
    name = getattr(sys.modules["__main__"].__spec__, "name", None)
    start = f"import sys; sys.path[:] = {sys.path!a}; import runpy; runpy.run_module({name!a}, None, '__main__', True)"
    again = subprocess.run(  # pylint: disable=ansible-bad-function  # the result must go straight to our stdout
        [sys.executable, "-X", "utf8", "-c", start],
        input=json.dumps({"ANSIBLE_MODULE_ARGS": _load_params()}).encode(),
        check=False,
    )
    raise SystemExit(again.returncode)


def _printable(value: Any) -> Any:
    """Ansible refuses a result that holds bytes which are not UTF-8."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
    if isinstance(value, dict):
        return {_printable(key): _printable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_printable(item) for item in value]
    return value
