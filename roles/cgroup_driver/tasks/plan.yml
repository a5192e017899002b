---
# A host that drops out keeps this status, and so holds up the others.
- name: Open the host's record
  ansible.builtin.set_fact:
    cgroup_driver_outcome:
      host: "{{ inventory_hostname }}"
      status: unreachable
      msg: ""
      agrees: false
      files: []
      restarted: []
      disrupted: []
      components: {}
      problems: []
      limits: []

- name: Plan
  block:
    - name: Work out what must change
      berth.containers.runtime_cgroup_driver:
        allow_disruption: true
      check_mode: true
      register: cgroup_driver_plan
      changed_when: ansible_check_mode and cgroup_driver_plan.changed

    - name: Check that nothing is restarted without permission
      berth.containers.runtime_cgroup_driver:
        allowed_pods: "{{ ['*'] if cgroup_driver_drains else [] }}"
      check_mode: true
      changed_when: false
      when: cgroup_driver_plan.disrupted | length > 0 and not cgroup_driver_allow_disruption | bool

    - name: List the cluster's nodes
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + ['get', 'nodes', '--no-headers'] }}"
      delegate_to: "{{ cgroup_driver_kubectl_host }}"
      become: "{{ cgroup_driver_kubectl_become }}"
      check_mode: false
      register: cgroup_driver_nodes
      changed_when: false
      failed_when: false
      when: cgroup_driver_in_cluster and cgroup_driver_pods_restart

    - name: Check that the node can be drained
      ansible.builtin.fail:
        msg: >-
          kubectl on {{ cgroup_driver_kubectl_host }} does not find the node {{ cgroup_driver_node }}
          ({{ cgroup_driver_nodes.stderr | default(cgroup_driver_nodes.msg | default('', true), true) or 'no such name' }}).
          Set cgroup_driver_node_name, cgroup_driver_kubeconfig or cgroup_driver_kubectl_host,
          or set cgroup_driver_drain to false
      when: cgroup_driver_drains and not cgroup_driver_registered

    - name: Check that the cluster keeps an API server
      ansible.builtin.fail:
        msg: >-
          {{ cgroup_driver_node }} is the only control-plane node that is Ready, so the cluster would be without its
          API server for a while; set cgroup_driver_allow_disruption to accept that
      when:
        - cgroup_driver_control_plane and not cgroup_driver_allow_disruption | bool
        - cgroup_driver_control_rows | rejectattr('0', 'eq', cgroup_driver_node) | selectattr('1', 'match', 'Ready') | list | length == 0

    # Such as one whose switch failed in an earlier run. A second one down could cost etcd its quorum.
    - name: Check that no other control-plane node is down
      ansible.builtin.fail:
        msg: >-
          the control-plane node {{ cgroup_driver_control_down | join(', ') }} is not Ready;
          repair it before {{ cgroup_driver_node }} is restarted, or set cgroup_driver_allow_disruption
      when:
        - cgroup_driver_control_plane and not cgroup_driver_allow_disruption | bool
        - cgroup_driver_control_down | length > 0

    - name: Record the plan
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ cgroup_driver_outcome | combine(cgroup_driver_news) }}"
      vars:
        cgroup_driver_news:
          status: "{{ 'ok' if not cgroup_driver_due else 'would_switch' if ansible_check_mode else 'not_reached' }}"
          node: "{{ cgroup_driver_node }}"
          control_plane: "{{ cgroup_driver_control_plane }}"
          # Its kubelet has the driver once the role is through.
          agrees: "{{ cgroup_driver_in_cluster and 'kubelet' in cgroup_driver_components | default(['kubelet'], true) }}"
          files: "{{ cgroup_driver_plan.files }}"
          restarted: "{{ cgroup_driver_plan.restarted }}"
          disrupted: "{{ cgroup_driver_plan.disrupted }}"
          components: "{{ cgroup_driver_plan.components }}"
          problems: "{{ cgroup_driver_plan.problems }}"

  rescue:
    - name: Record the refusal
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ cgroup_driver_outcome | combine({'status': 'failed', 'msg': ansible_failed_result.msg}) }}"
