# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: rollout_turn
short_description: Decide the steps of one host's turn in a rolling switch
version_added: 0.2.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - Each decision needs only the results of the steps before its own, so the filter can be asked as the turn goes on.
positional: settings
options:
  _input:
    description:
      - The registered results so far. C(plan), C(permission) and C(switch) are from
        M(berth.containers.runtime_cgroup_driver), the first two in check mode. C(cluster) is from
        M(berth.containers.cluster_node_info), and C(drain) and C(uncordon) from M(berth.containers.cluster_node).
      - C(mode_plan), C(mode_switch) and C(verified) are from M(berth.containers.cgroup_mode), and C(limits) from
        M(berth.containers.cgroup_limits_info).
    type: dict
    required: true
  settings:
    description: From P(berth.containers.rollout_settings#filter).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Tell whether the node would be drained
  ansible.builtin.debug:
    msg: "{{ ({'plan': plan} | berth.containers.rollout_turn(settings)).drains }}"
"""

RETURN = r"""
_value:
  description:
    - The decisions. C(asks_cluster), C(drains), C(reboots), C(verifies), C(waits), C(clears_cgroups) and
      C(uncordons) each say whether that step is taken.
  type: dict
  contains:
    node:
      description: The host's name in the cluster.
      type: str
    due:
      description: Whether the host needs a turn.
      type: bool
    agrees:
      description: Whether it is a cluster node whose kubelet has the driver afterwards.
      type: bool
    needs_permission:
      description: Whether workloads would be restarted while disruption is not allowed.
      type: bool
    control_plane:
      description: Whether the cluster was asked, and has the node in its control plane.
      type: bool
    refusal:
      description: Why the host may not have its turn; empty if it may.
      type: str
    allowed_pods:
      description: The pods that may be restarted because no drain keeps them away.
      type: list
      elements: str
    cordoned:
      description: Whether the node was drained and has not been uncordoned.
      type: bool
    replaced_containers:
      description: The pods to wait for, as M(berth.containers.cluster_node) takes them.
      type: dict
"""

from typing import Any, Callable

from ..plugin_utils._rollout.turn import plan_turn as rollout_turn


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"rollout_turn": rollout_turn}
