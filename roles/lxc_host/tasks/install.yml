---
# A bare host has no package lists to check against, and fetching the lists would be a change.
- name: Report the packages that would be installed
  ansible.builtin.debug:
    msg: Would install {{ __lxc_host_missing | join(", ") }}.
  changed_when: true
  when: ansible_check_mode

- name: Install the packages
  when: not ansible_check_mode
  block:
    - name: Detect the distribution
      ansible.builtin.setup:
        gather_subset: ["!all", "!min", distribution, pkg_mgr]
      when: ansible_facts.os_family is not defined

    # One source that does not answer must not hide the packages of the others.
    - name: Update apt's package lists
      ansible.builtin.command:  # noqa: command-instead-of-module  # the module retries for a minute, and hides the cause
        argv: [apt-get, update, -qq, -o, "Acquire::Retries=0"]
      environment:
        LC_ALL: C
      register: __lxc_host_lists
      until: "'Could not get lock' not in __lxc_host_lists.stderr"
      retries: 60
      delay: 5
      changed_when: false
      ignore_errors: true
      when: ansible_facts.os_family == "Debian"

    - name: Install the packages with apt
      ansible.builtin.apt:
        name: "{{ item }}"
        install_recommends: false
        lock_timeout: 300
      loop: "{{ __lxc_host_batches }}"
      when: ansible_facts.os_family == "Debian"

    - name: Enable EPEL, which has LXC
      ansible.builtin.package:
        name: epel-release
      when: ansible_facts.distribution in ["AlmaLinux", "CentOS", "Rocky"]

    - name: Install the packages with dnf
      ansible.builtin.package:
        name: "{{ item }}"
      loop: "{{ __lxc_host_batches }}"
      when: ansible_facts.os_family == "RedHat"

  rescue:
    - name: Record why the packages are not installed
      ansible.builtin.set_fact:
        __lxc_host_obstacle: see the error above
        __lxc_host_install_error: "{{ ([__lxc_host_errors] + __lxc_host_causes) | select | join(' ') | trim }}"
      vars:
        __lxc_host_attempts: "{{ ansible_failed_result.results | default([ansible_failed_result]) }}"
        __lxc_host_errors: "{{ __lxc_host_attempts | select('failed') | map(attribute='msg') | join(' ') }}"
        # dnf's msg is a fixed sentence.
        __lxc_host_failures: "{{ __lxc_host_attempts | map(attribute='failures', default=[]) | flatten | join('; ') }}"
        __lxc_host_causes:
          - "{{ __lxc_host_lists.stderr | default('') }}"
          - "{{ __lxc_host_failures }}"
          - "{{ '(LXC is in EPEL; check that EPEL is enabled)' if 'No package' in __lxc_host_failures else '' }}"
