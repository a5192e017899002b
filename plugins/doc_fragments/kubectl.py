# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the modules that run kubectl share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - kubectl, on the host that runs the task
options:
  kubeconfig:
    description: The kubeconfig file. By default kubectl finds its own, or in a pod uses the service account.
    type: path
  context:
    description: The context in it; by default the current one.
    type: str
notes:
  - Each call of kubectl but a drain is ended after 60 s.
  - The module defaults group C(group/berth.containers.kubectl) sets O(kubeconfig) and O(context) for all such modules.
"""
