---
- name: Audit the container hosts
  hosts: "{{ berth_hosts | default('all') | berth.containers._host_pattern(groups) }}"
  gather_facts: false
  become: true
  strategy: ansible.builtin.linear
  vars:
    __berth_fail_on: "{{ berth_audit_fail_on | default('never') }}"
  tasks:
    - name: Leave out a container that the inventory declares by its connection
      ansible.builtin.meta: end_host
      when: ansible_connection | default('') == 'berth.containers.lxc_attach' and berth_hosts | default('all') == 'all'

    - name: Check the variables
      berth.containers._check_variables:
        of: audit
      register: berth_audit_result  # for the report, if the check fails

    - name: Check berth_audit_fail_on before the hosts are read  # noqa: run-once[task]
      ansible.builtin.assert:
        that: "{} | berth.containers.audit_findings(inventory_hostname, fail_on=__berth_fail_on) is mapping"
        quiet: true
      run_once: true

    # A host that is down, or a source that fails, is a finding.
    - name: Read the host
      berth.containers.audit_info:
        exclude: "{{ berth_cleanup_exclude | default(omit) }}"
        lxc_path: "{{ berth_audit_lxc_path | default(omit) }}"
        backup_max_age: "{{ berth_audit_backup_max_age | default(omit) }}"
        backup_repositories: "{{ query('berth.containers._lxc_repositories') if berth_audit_backup_max_age is defined else omit }}"
        listed: "{{ lookup('berth.containers._lxc_compared') }}"
        metrics_dir: "{{ berth_metrics_dir | default(omit) }}"
        kubernetes: "{{ berth_audit_kubernetes | default(omit) }}"
        cgroup_mode: "{{ berth_audit_cgroup_mode | default(omit) or omit }}"
        lxc: "{{ berth_audit_lxc | default(omit) }}"
        dying_max: "{{ berth_audit_dying_max | default(omit) }}"
        timeout: "{{ berth_audit_timeout | default(omit) }}"
        fail_on: "{{ __berth_fail_on }}"
      environment:  # so that messages name the variables, not the module options
        BERTH_VARIABLE_PREFIX: berth_audit_
        BERTH_VARIABLE_exclude: berth_cleanup_exclude
        BERTH_VARIABLE_directory: berth_metrics_dir
      register: berth_audit_result
      ignore_errors: true
      timeout: "{{ 6 * berth_audit_timeout | default(300) | int }}"  # for a connection that hangs

    - name: Report  # noqa: run-once[task]
      run_once: true
      block:
        - name: Write the report
          berth.containers.audit_report:
            directory: "{{ berth_audit_report_dir | default(omit) }}"
          check_mode: false
          register: __berth_report

      # The findings are not lost if the directory cannot be written.
      always:
        - name: Publish the findings
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_audit: "{{ __berth_report.hosts }}"

        - name: Summarise
          ansible.builtin.debug:
            msg: "{{ __berth_report.table }}"

    # Even a task that is skipped takes a process for each host.
    - name: End the play if no host is to fail
      ansible.builtin.meta: end_play
      when: __berth_report.failing | default({}) | length == 0

    - name: Fail the hosts that match berth_audit_fail_on
      ansible.builtin.fail:
        msg: "{{ __berth_report.failing[inventory_hostname] }}"
      when: inventory_hostname in __berth_report.failing
