"""The module class for tasks whose arguments may hold secrets at any depth."""

from __future__ import annotations

from typing import Any

from ..._host.adapter import Module
from .secrets import secrets_in


class SecretHidingModule(Module):
    """AnsibleModule logs and returns its arguments, and its no_log cannot reach into free-form mappings."""

    def log(self, msg: str, log_args: dict[str, str] | None = None) -> None:
        super().log("Invoked")

    def exit_json(self, **result: Any) -> None:
        super().exit_json(**self._hide_secrets(result))

    def fail_json(self, msg: str, **result: Any) -> None:
        super().fail_json(msg, **self._hide_secrets(result))

    def _hide_secrets(self, result: dict[str, Any]) -> dict[str, Any]:
        self.no_log_values.update(secrets_in(self.options))
        return {**result, "invocation": {}}
