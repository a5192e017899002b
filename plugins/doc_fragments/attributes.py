# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of check mode and diff mode that the modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Predicts the changes from the same plan that a real run carries out, and changes nothing.
    support: full
  diff_mode:
    description: Shows what changes, or would change.
    support: full
"""

    INFO = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: The module only reads.
  diff_mode:
    description: Shows what changes, or would change.
    support: N/A
    details: The module only reads.
"""
