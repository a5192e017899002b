---
- name: Audit the container hosts
  hosts: "{{ berth_hosts | default('all') | berth.containers.host_pattern(groups) }}"
  gather_facts: false
  become: true
  strategy: ansible.builtin.linear
  vars:
    __berth_fail_on: "{{ berth_audit_fail_on | default('never') }}"
  tasks:
    - name: Check berth_audit_fail_on before the hosts are read  # noqa: run-once[task]
      ansible.builtin.assert:
        that: "{} | berth.containers.audit_findings(inventory_hostname, fail_on=__berth_fail_on) is mapping"
        quiet: true
      run_once: true

    # A host that is down, or a source that fails, is a finding.
    - name: Read the host
      ignore_unreachable: true
      ignore_errors: true  # noqa: ignore-errors
      timeout: "{{ berth_audit_timeout | default(300) }}"
      block:
        - name: Read the cgroup drivers
          berth.containers.runtime_cgroup_driver_info:
          register: __berth_drivers

        - name: Look for leaked cgroups
          berth.containers.cgroup_cleanup:
            kinds: [lxc, docker, kubernetes]
            exclude: "{{ berth_cleanup_exclude | default(omit) }}"
          check_mode: true
          diff: false
          changed_when: false
          register: __berth_leaks
          when: __berth_drivers is reachable

        - name: Read the limits
          berth.containers.cgroup_limits_info:
            lxc_path: "{{ berth_audit_lxc_path | default(omit) }}"
          register: __berth_limits
          when: __berth_drivers is reachable

        - name: Read the LXC containers
          berth.containers.lxc_container_info:
            lxc_path: "{{ berth_audit_lxc_path | default(omit) }}"
            backup_max_age: "{{ berth_audit_backup_max_age | default(omit) }}"
          register: __berth_lxc
          when: __berth_drivers is reachable

        # Also asked of a host that is down, which must not be missing from the count of an upgrade.
        - name: Check the readiness for the upgrade
          berth.containers.node_readiness_info:
            kubernetes: "{{ berth_audit_kubernetes | default(omit) }}"
            cgroup_mode: "{{ berth_audit_cgroup_mode | default(omit) or omit }}"
            lxc_path: "{{ berth_audit_lxc_path | default(omit) }}"
          register: __berth_readiness
          when: (berth_audit_kubernetes | d('') or berth_audit_cgroup_mode | d('')) is truthy

    - name: Judge the host
      ansible.builtin.set_fact:
        berth_audit_result: >-
          {{ {'drivers': __berth_drivers, 'leaks': __berth_leaks, 'limits': __berth_limits, 'lxc': __berth_lxc,
              'readiness': __berth_readiness}
             | berth.containers.audit_findings(inventory_hostname, fail_on=__berth_fail_on) }}

    - name: Report  # noqa: run-once[task]
      run_once: true
      block:
        - name: Write the report
          berth.containers.audit_report:
            directory: "{{ berth_audit_report_dir | default(omit) }}"
          check_mode: false
          register: __berth_report

      # The findings are not lost with a folder that cannot be written.
      always:
        - name: Publish the findings
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_audit: "{{ __berth_report.hosts }}"

        - name: Summarise
          ansible.builtin.debug:
            msg: "{{ __berth_report.table }}"

    - name: Fail a host as berth_audit_fail_on asks
      ansible.builtin.fail:
        msg: "{{ berth_audit_result.status }}: {{ berth_audit_result.findings | map(attribute='title') | unique | join('; ') }}"
      when: berth_audit_result.fails
