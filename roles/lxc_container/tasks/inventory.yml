---
# add_host runs once for the whole play, so each host first notes how it and its containers are reached.
- name: Note how the containers are reached
  ansible.builtin.set_fact:
    __lxc_container_route:
      host: "{{ inventory_hostname }}"
      address: "{{ ansible_host | default(inventory_hostname) }}"
      local: "{{ ansible_connection | default('ssh') in ['local', 'ansible.builtin.local'] }}"
      login: "{{ ansible_user | default(none) }}"
      owner: "{{ lxc_container_result.user }}"
      containers: "{{ lxc_container_result.containers | selectattr('state', 'eq', 'running') | list }}"

- name: Add each as NAME.HOST
  ansible.builtin.add_host:
    name: "{{ item.1.name }}.{{ item.0.host }}"
    groups: lxc_containers
    ansible_connection: berth.containers.lxc_attach
    ansible_lxc_name: "{{ item.1.name }}"
    ansible_lxc_path: "{{ item.1.lxc_path }}"
    ansible_lxc_host_local: "{{ item.0.local }}"
    ansible_lxc_host_become: true
    ansible_lxc_host_become_user: "{{ item.0.owner }}"
    ansible_host: "{{ item.0.address }}"
    ansible_user: "{{ item.0.login | default(omit, true) }}"
    ansible_port: "{{ __host.ansible_port | default(__host.ansible_ssh_port) | default(omit) }}"
    ansible_private_key_file: "{{ __host.ansible_private_key_file | default(__host.ansible_ssh_private_key_file) | default(omit) }}"
    ansible_ssh_args: "{{ __host.ansible_ssh_args | default(omit) }}"
    ansible_ssh_common_args: "{{ __host.ansible_ssh_common_args | default(omit) }}"
    ansible_ssh_extra_args: "{{ __host.ansible_ssh_extra_args | default(omit) }}"
    ansible_host_key_checking: "{{ __host.ansible_host_key_checking | default(__host.ansible_ssh_host_key_checking) | default(omit) }}"
    ansible_control_path: "{{ __host.ansible_control_path | default(omit) }}"
    ansible_pipelining: "{{ __host.ansible_pipelining | default(__host.ansible_ssh_pipelining) | default(omit) }}"
  vars:
    __host: "{{ hostvars[item.0.host] }}"
  loop: "{{ ansible_play_batch | map('extract', hostvars) | map(attribute='__lxc_container_route', default=none) | select | subelements('containers') }}"
  loop_control:
    label: "{{ item.1.name }}.{{ item.0.host }}"
  changed_when: false
