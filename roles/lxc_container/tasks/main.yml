---
- name: Check the choice of containers
  ansible.builtin.include_tasks: only.yml
  when:
    - lxc_container_only not in [[], "", none]
    - not __berth_host_refused | default(false) | bool

- name: Bring the containers to their state
  berth.containers.lxc_container_ext:
    containers: "{{ lxc_container_list | berth.containers.lxc_entries(lxc_container_only, lxc_container_restart_pending | bool) }}"
    profile_definitions: "{{ lxc_container_profiles }}"
    network_profile_definitions: "{{ lxc_container_network_profiles }}"
  module_defaults:
    berth.containers.lxc_container_ext: "{{ {'on_change': 'defer'} | combine(lxc_container_defaults) }}"
  when: not __berth_host_refused | default(false) | bool
  register: lxc_container_result
  failed_when: lxc_container_result is failed and __berth_summary_follows is not defined

- name: Put the running containers in the inventory
  ansible.builtin.include_tasks: inventory.yml
  when:
    - lxc_container_add_to_inventory | bool or (ansible_check_mode and 'lxc_containers' in groups)
    - lxc_container_result is not skipped and lxc_container_result.msg is not defined
