"""The only place where options, results and errors meet AnsibleModule."""

from __future__ import annotations

import os
import signal
import traceback
from typing import Any, Callable, Mapping, Sequence

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from . import progress
from .errors import VARIABLES, BerthError, describe, unknown
from .inputs import null_paths, read_options

# A playbook or role uses environment variables with this prefix to say which of its variables set the options:
# BERTH_VARIABLE_<option> for one option, BERTH_VARIABLE_PREFIX for all options that have a variable of the same name
# after a prefix, and BERTH_VARIABLE_MAPPING for a variable that holds the remaining options as its keys.
_NAMING = "BERTH_VARIABLE_"


class Module(AnsibleModule):  # type: ignore[misc]
    """An AnsibleModule whose list and text options pass through `read_options` before they are validated."""

    params: dict[str, Any]

    def __init__(self, *args: Any, unlogged: Sequence[str] = (), **kwargs: Any) -> None:
        """The text options in `unlogged` are only in `options`, and so in neither the journal nor the result.

        no_log would also strike the text from every result, and a script may be as short as "true".
        """
        self._unlogged: dict[str, str | None] = dict.fromkeys(unlogged)
        super().__init__(*args, **kwargs)

    @property
    def options(self) -> dict[str, Any]:
        return {**self.params, **self._unlogged}

    def _load_params(self) -> None:
        super()._load_params()
        self.nulls = null_paths(self.params)  # before Ansible fills in null for each omitted option
        warnings: list[str] = []
        naming = {key[len(_NAMING) :]: os.environ.pop(key) for key in list(os.environ) if key.startswith(_NAMING)}
        VARIABLES.update({name: naming.get(name, naming.get("PREFIX", "") + name) for name in self.argument_spec})
        try:
            self.params = read_options(self.argument_spec, self.params, warnings)
            if naming:
                _validate_each(self.argument_spec, self.params, naming.get("MAPPING", ""))
        except BerthError as error:
            self.fail_json(msg=describe(error), invocation={})
        for name in [name for name in self._unlogged if self.params.get(name) is not None]:
            self._unlogged[name], self.params[name] = self.params[name], "NOT_LOGGING_PARAMETER"
        for warning in warnings:
            self.warn(warning)


def _validate_each(spec: Mapping[str, Any], params: Mapping[str, Any], mapping: str) -> None:
    """Validates the options one at a time, because Ansible's errors do not say which option they belong to."""
    spellings = {name: [name, *option.get("aliases", ())] for name, option in spec.items()}
    known = {key for keys in spellings.values() for key in keys}
    in_mapping = [name for name in spec if mapping and VARIABLES[name] == name]
    unknown_keys = [key for key in params if key not in known and not key.startswith("_ansible_")]
    if unknown_keys and mapping:
        raise BerthError(f"{mapping}: {unknown('key', unknown_keys[0], in_mapping)}")
    for name, keys in spellings.items():
        given = {key: params[key] for key in keys if key in params}
        if given or spec[name].get("required"):
            errors = ArgumentSpecValidator({name: spec[name]}).validate(given).errors
            if errors.messages:
                raise BerthError(f"{mapping if name in in_mapping else VARIABLES[name]}: {errors.messages[0]}")


def run_module(module: AnsibleModule, work: Callable[[], dict[str, Any]]) -> None:
    """Exits with what `work` returns, which may hold `warnings`, `diff`, and `failed` with `msg`."""
    # A lost connection hangs up the terminal, which would leave the work incomplete. Not SIG_IGN: containers and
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
    """What `work` returns, or a failed result if `work` raises."""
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
