---
- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: "{{ __cgroup_driver_settings.ready_seconds }}"
  when: __cgroup_driver_turn.reboots

- name: Verify the new boot
  berth.containers.cgroup_mode:
    state: verified
  environment: "{{ __cgroup_driver_environment }}"
  register: __cgroup_driver_verified
  when: __cgroup_driver_turn.verifies

- name: Wait for the node
  berth.containers.cluster_node:
    name: "{{ __cgroup_driver_turn.node }}"
    state: ready
    timeout: "{{ __cgroup_driver_settings.ready_seconds }}s"
    replaced_containers: "{{ __cgroup_driver_turn.replaced_containers }}"
  delegate_to: "{{ cgroup_driver_kubectl_host }}"
  become: "{{ cgroup_driver_kubectl_become }}"
  when: __cgroup_driver_turn.waits
