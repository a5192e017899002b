---
# A bare host has no package lists to check against, and fetching them would be a change.
- name: Predict the packages
  ansible.builtin.debug:
    msg: Would install what is missing of {{ __lxc_host_wanted | join(", ") }}.
  changed_when: true
  when: ansible_check_mode

- name: Install and start LXC
  when: not ansible_check_mode
  block:
    - name: Install the packages with apt
      ansible.builtin.apt:
        name: "{{ __lxc_host_wanted }}"
        update_cache: true
        install_recommends: false
        lock_timeout: 300
      when: ansible_facts.os_family == "Debian"

    - name: Enable EPEL, which has LXC
      ansible.builtin.package:
        name: epel-release
      when: ansible_facts.distribution in ["AlmaLinux", "CentOS", "Rocky"]

    - name: Install the packages with dnf
      ansible.builtin.package:
        name: "{{ __lxc_host_wanted }}"
      when: ansible_facts.os_family == "RedHat"

    - name: Finish the set-up that needs the packages
      berth.containers.lxc_host_settings:

    # Never restarted: stopping this service stops every container.
    - name: Have containers started at boot and shut down cleanly
      ansible.builtin.systemd:
        name: lxc.service
        enabled: true
        state: started
      when: not __lxc_host_found.lxc_installed
