---
- name: Note the names in the list
  ansible.builtin.set_fact:
    __lxc_container_names: "{{ lxc_container_list | berth.containers.lxc_entries | map(attribute='name', default='') | list }}"

# With serial, the answer is known only once the last batch has noted its names.
- name: Find what matches on no host  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __lxc_container_unmatched: "{{ (lxc_container_only | berth.containers.lxc_unmatched(__names | flatten)) if __to_come | int == 0 else [] }}"
  vars:
    __names: "{{ ansible_play_hosts_all | map('extract', hostvars) | map(attribute='__lxc_container_names', default=[]) | list }}"
    __to_come: "{{ ansible_play_hosts | map('extract', hostvars) | rejectattr('__lxc_container_names', 'defined') | list | length }}"
  run_once: true

- name: Refuse a name that matches nothing
  ansible.builtin.fail:
    msg: "lxc_container_only: no host that this run has reached has {{ __lxc_container_unmatched | join(' or ') }} in its lxc_container_list"
  when: __lxc_container_unmatched | length > 0
