# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options of the modules that run kubectl."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - kubectl, on the host that runs the task
options:
  kubeconfig:
    description: The kubeconfig file. By default kubectl's usual file, or in a pod the service account.
    type: path
  context:
    description: The kubeconfig context; by default the current context.
    type: str
notes:
  - Each call of kubectl, except a drain, times out after 60 s.
  - The module defaults group C(group/berth.containers.kubectl) sets O(kubeconfig) and O(context) for every module
    that runs kubectl.
"""
