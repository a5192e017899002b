# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Packs the module quickly."""

from __future__ import annotations

from ..plugin_utils._actions.base import Action


class ActionModule(Action):
    pass
