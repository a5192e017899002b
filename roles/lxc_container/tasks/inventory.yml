---
# add_host and meta run once for the whole play, so each host first records its containers. An entry's vars may be secret.
- name: Work out how to connect to the containers
  berth.containers._lxc_container_hosts:
    result: "{{ lxc_container_result }}"
    entries: "{{ lxc_container_list }}"
    add: "{{ lxc_container_add_to_inventory }}"
  register: __lxc_container_found
  no_log: "{{ lxc_container_list | selectattr('vars', 'defined') | list | length > 0 }}"

- name: Leave out the containers that only a real run would start
  ansible.builtin.include_tasks: dry_run.yml
  when: __lxc_container_found.not_running | length > 0 and 'lxc_containers' in groups

- name: Add each container as NAME.HOST
  ansible.builtin.add_host:
    name: "{{ item.name }}"
    groups: "{{ item.groups }}"
  module_defaults:
    ansible.builtin.add_host: "{{ item.vars }}"
  vars:
    __recorded: "{{ ansible_play_batch | map('extract', hostvars) | map(attribute='__lxc_container_found', default={}) | list }}"
  loop: "{{ __recorded | map(attribute='hosts', default=[]) | flatten }}"
  loop_control:
    label: "{{ item.name }}"
  no_log: "{{ item.private }}"
  changed_when: false
