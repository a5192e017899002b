---
# add_host and meta run once for the whole play, so each host first notes what it has. An entry's vars may be secret.
- name: Note how the containers are reached
  berth.containers._lxc_container_hosts:
    result: "{{ lxc_container_result }}"
    entries: "{{ lxc_container_list }}"
    add: "{{ lxc_container_add_to_inventory }}"
  register: __lxc_container_found
  no_log: "{{ lxc_container_list | selectattr('vars', 'defined') | list | length > 0 }}"

- name: Leave out those that only a real run would start
  ansible.builtin.include_tasks: dry_run.yml
  when: __lxc_container_found.not_running | length > 0 and 'lxc_containers' in groups

- name: Add each as NAME.HOST
  ansible.builtin.add_host:
    name: "{{ item.name }}"
    groups: "{{ item.groups }}"
  module_defaults:
    ansible.builtin.add_host: "{{ item.vars }}"
  vars:
    __noted: "{{ ansible_play_batch | map('extract', hostvars) | map(attribute='__lxc_container_found', default={}) | list }}"
  loop: "{{ __noted | map(attribute='hosts', default=[]) | flatten }}"
  loop_control:
    label: "{{ item.name }}"
  no_log: "{{ item.private }}"
  changed_when: false
