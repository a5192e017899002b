---
- name: Record the names in the list
  ansible.builtin.set_fact:
    __lxc_container_names: "{{ lxc_container_list | berth.containers._lxc_list('entries') | map(attribute='name', default='') | list }}"

- name: Select the containers
  berth.containers._select_containers:
    patterns: "{{ lxc_container_only }}"
    variable: lxc_container_only
    names: "{{ __lxc_container_names | map('string') | list }}"
    among: in its lxc_container_list
    strict: true
  register: __lxc_container_selection

- name: Refuse a name that no host has
  berth.containers._select_containers:
    confirm: __lxc_container_selection
