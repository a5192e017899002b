---
- name: Bring the containers to their state
  berth.containers.lxc_container_ext:
    containers: "{{ lxc_container_list }}"
    profile_definitions: "{{ lxc_container_profiles }}"
    network_profile_definitions: "{{ lxc_container_network_profiles }}"
  module_defaults:
    berth.containers.lxc_container_ext: "{{ {'on_change': 'defer'} | combine(lxc_container_defaults) }}"
  register: lxc_container_result

- name: Add the running containers to the inventory
  ansible.builtin.include_tasks: inventory.yml
  when: lxc_container_add_to_inventory | bool
