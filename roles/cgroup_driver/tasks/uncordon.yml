---
- name: Uncordon the node, unless it was cordoned before
  ansible.builtin.command:
    argv: "{{ cgroup_driver_kubectl + ['uncordon', cgroup_driver_node] }}"
  delegate_to: "{{ cgroup_driver_kubectl_host }}"
  become: "{{ cgroup_driver_kubectl_become }}"
  changed_when: true
  when: cgroup_driver_cordoned.stdout != 'true'
