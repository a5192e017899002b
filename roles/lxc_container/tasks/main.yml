---
- name: Check the variables
  berth.containers._check_variables:
    of: lxc_container

- name: Check lxc_container_only
  ansible.builtin.include_tasks: only.yml
  when: __lxc_container_narrowed

- name: Create, configure and start the containers
  berth.containers.lxc_container_ext:
    containers: "{{ lxc_container_list | berth.containers._lxc_list('entries', __lxc_container_globs, lxc_container_restart_pending | bool) }}"
    profile_definitions: "{{ lxc_container_profiles | berth.containers._lxc_list('profiles') }}"
    network_profile_definitions: "{{ lxc_container_network_profiles }}"
  module_defaults:
    berth.containers.lxc_container_ext: "{{ lxc_container_defaults | berth.containers._lxc_list('defaults') }}"
  environment:  # so that messages name the role's variables, not the module options
    BERTH_VARIABLE_containers: lxc_container_list
    BERTH_VARIABLE_profile_definitions: lxc_container_profiles
    BERTH_VARIABLE_network_profile_definitions: lxc_container_network_profiles
    BERTH_VARIABLE_MAPPING: lxc_container_defaults
  register: lxc_container_result

- name: Add the running containers to the inventory
  ansible.builtin.include_tasks: inventory.yml
  when: lxc_container_add_to_inventory | bool or (ansible_check_mode and 'lxc_containers' in groups)
