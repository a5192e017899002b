---
- name: Record the names in the list
  ansible.builtin.set_fact:
    __lxc_container_names: "{{ lxc_container_list | berth.containers._lxc_list('entries') | map(attribute='name', default='') | list }}"

# With serial, the answer is known only once the last batch has recorded its names.
- name: Find the names that match on no host  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __lxc_container_unmatched: "{{ (lxc_container_only | berth.containers._lxc_list('unmatched', __names | flatten)) if __hosts_to_come | int == 0 else [] }}"
  vars:
    __names: "{{ ansible_play_hosts_all | map('extract', hostvars) | map(attribute='__lxc_container_names', default=[]) | list }}"
    __hosts_to_come: "{{ ansible_play_hosts | map('extract', hostvars) | rejectattr('__lxc_container_names', 'defined') | list | length }}"
  run_once: true

- name: Refuse a name that matches nothing
  ansible.builtin.fail:
    msg: "lxc_container_only: no host that this run has reached has {{ __lxc_container_unmatched | join(' or ') }} in its lxc_container_list"
  when: __lxc_container_unmatched | length > 0
