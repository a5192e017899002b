---
- name: Look for restic
  berth.containers._lxc_repository:
  register: __lxc_host_restic

# A failure here does not end the play: the task that needs restic fails, and is recorded for the audit.
- name: Install restic
  ansible.builtin.include_tasks: install.yml
  vars:
    __lxc_host_missing: [restic]
  when: not __lxc_host_restic.installed and lxc_host_install | bool
