"""Keeps what a template takes from a vault string encrypted in the inventory.

A template can put a secret through any filter. So the variables are resolved a second time, with a decoy in place of
each vault string, and every value that comes out differently is encrypted.
"""

from __future__ import annotations

import textwrap
from contextlib import suppress
from typing import Any, Callable, Mapping

from ansible.errors import AnsibleError

from ...module_utils._host.errors import BerthError

_DECOY = "berth-decoy"
UNKNOWN = object()  # for a value that could not be resolved with the decoys


def is_vault_string(value: object) -> bool:
    # By name, because ansible-core 2.19 has replaced the first class with the second.
    return type(value).__name__ in ("AnsibleVaultEncryptedUnicode", "EncryptedString")


def with_decoys(value: Any, found: list[Any]) -> Any:
    """A copy without the vault strings, which are appended to `found`."""
    if is_vault_string(value):
        found.append(value)
        return _DECOY
    if isinstance(value, Mapping):
        return {key: with_decoys(item, found) for key, item in value.items()}
    return [with_decoys(item, found) for item in value] if isinstance(value, list) else value


def concealed(real: Any, decoyed: Any, encrypt: Callable[[str], Any], name: str = "") -> Any:
    """`real`, with the text that differs from `decoyed` encrypted. `name` is the variable, for messages."""
    if is_vault_string(real):
        return real
    if isinstance(real, Mapping):
        others = decoyed if isinstance(decoyed, Mapping) else {}
        if others and set(real) != set(others):
            raise _cannot_encrypt(name, "a key")
        return {key: concealed(item, others.get(key, UNKNOWN), encrypt, name or key) for key, item in real.items()}
    if isinstance(real, list):
        items = decoyed if isinstance(decoyed, list) and len(decoyed) == len(real) else [UNKNOWN] * len(real)
        return [concealed(item, other, encrypt, name) for item, other in zip(real, items)]
    if real == decoyed or real is None or isinstance(real, bool):
        return real
    if not isinstance(real, str):
        raise _cannot_encrypt(name, "a number")
    return encrypt(real)


def encrypter(loader: Any, originals: list[Any]) -> Callable[[str], Any]:
    """Makes vault strings, with the password of the original that the text holds, or else of the first that opens."""
    opened = []
    for original in originals:
        with suppress(AnsibleError):  # no template can have used a string whose password is not given
            opened.append(loader._vault.decrypt_and_get_vault_id(original._ciphertext))

    def encrypt(text: str) -> Any:
        if not opened:
            return text
        _plain, vault_id, secret = next((each for each in opened if each[0] in text.encode()), opened[0])
        ciphertext = loader._vault.encrypt(text, secret, vault_id).decode()
        return loader.load(f"text: !vault |\n{textwrap.indent(ciphertext, '  ')}")["text"]

    return encrypt


def _cannot_encrypt(name: str, kind: str) -> BerthError:
    return BerthError(
        f"{name} has {kind} that is made from a vault string, and only text can stay encrypted; "
        "set the variable in the container's host_vars"
    )
