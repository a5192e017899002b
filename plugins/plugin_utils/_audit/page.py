"""Renders a report as one HTML page that needs nothing else.

Ansible's templating is not used: it does not escape, and before 2.19 may evaluate a name that looks like Jinja.
"""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path
from typing import Any, Mapping

import jinja2

from .fleet import sources_of
from .model import STATUSES

_HERE = Path(__file__).parent


def render(report: Mapping[str, Any]) -> str:
    style, script, template = ((_HERE / name).read_text("utf-8") for name in ("page.css", "page.js", "page.html.j2"))
    # Even if markup is not escaped, the browser still runs and fetches nothing.
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; base-uri 'none'"
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(template).render(
        **report, style=style, script=script, policy=policy, sources=sources_of(report), statuses=STATUSES
    )


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
