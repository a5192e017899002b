# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: rollout_progress
short_description: Decide which hosts of a rolling switch go next
version_added: 0.2.0
author: The berth.containers maintainers (!UNKNOWN)
description:
  - Control-plane nodes go first and singly, then the workers in batches. One host that failed or was lost stops all.
positional: settings
options:
  _input:
    description: The record of every host, from P(berth.containers.rollout_outcome#filter).
    type: list
    elements: dict
    required: true
  settings:
    description: From P(berth.containers.rollout_settings#filter).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Show the order
  ansible.builtin.debug:
    msg: "{{ (outcomes | berth.containers.rollout_progress(settings)).batches }}"
"""

RETURN = r"""
_value:
  description: Where the roll stands.
  type: dict
  contains:
    broken:
      description: The hosts that failed or were lost.
      type: list
      elements: str
    batches:
      description: The hosts that still wait, in their batches; none once a host is broken.
      type: list
      elements: list
    switched_nodes:
      description: The cluster nodes whose kubelet has the driver once the roll is through.
      type: list
      elements: str
    kubeadm_host:
      description: The one host that updates kubeadm's ConfigMap; empty if none does.
      type: str
"""

from typing import Any, Callable

from ..plugin_utils._rollout.progress import read_progress as rollout_progress


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"rollout_progress": rollout_progress}
