---
- name: Record whether packages may be installed
  ansible.builtin.set_fact:
    __lxc_host_obstacle: "{{ '' if lxc_host_install | bool else 'lxc_host_install is false' }}"

- name: Install the packages
  ansible.builtin.include_tasks: install.yml
  when: lxc_host_install | bool

- name: Finish the set-up that needs the packages
  berth.containers.lxc_host_settings:
  register: __lxc_host_finished
  when: not ansible_check_mode and lxc_host_install | bool

- name: Stop on a host without LXC
  ansible.builtin.fail:
    msg: "Could not install {{ __lxc_host_now.missing_packages | join(', ') }}: {{ __lxc_host_obstacle }}"
  when: __lxc_host_obstacle | length > 0 and not __lxc_host_now.lxc_installed

- name: Continue with the installed LXC
  ansible.builtin.debug:
    msg: "{{ __lxc_host_not_installed }}"
  when: __lxc_host_obstacle | length > 0

# Never restarted: stopping this service stops every container.
- name: Enable lxc.service, which starts containers at boot and stops them at shutdown
  ansible.builtin.systemd:
    name: lxc.service
    enabled: true
    state: started
  when: not ansible_check_mode and not __lxc_host_found.lxc_installed
