# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Shows a module's progress. meta/runtime.yml routes the other long-running modules to this action too."""

from __future__ import annotations

from ..plugin_utils._actions.base import ProgressAction


class ActionModule(ProgressAction):
    pass
