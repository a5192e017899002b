---
- name: Remove leaked cgroups and dead containers
  hosts: "{{ berth_hosts | default('all') | berth.containers.host_pattern(groups) }}"
  gather_facts: false
  become: true
  vars:
    __berth_results:
      kinds: "{{ berth_cleanup_kinds if berth_cleanup_kinds is defined else 'lxc' }}"
      cgroups: "{{ berth_cleanup_cgroups }}"
      containers: "{{ berth_cleanup_collected | default({}) }}"
    __berth_summary: "{{ __berth_results | berth.containers.cleanup_summary(check_mode=ansible_check_mode) }}"
  tasks:
    # Ansible runs no further task for a host that it cannot reach. Every other host replaces this entry.
    - name: Enter the host in the findings
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_cleanup: "{{ {inventory_hostname: dict(status='unreachable', msg='no connection, or it was lost')} }}"

    # The summary shows a failure, once and with the variable's name.
    - name: Clean the host
      block:
        - name: Remove the cgroups of dead containers
          berth.containers.cgroup_cleanup:
            kinds: "{{ berth_cleanup_kinds | default(omit) }}"
            pinned: "{{ berth_cleanup_pinned | default(omit) }}"
            exclude: "{{ berth_cleanup_exclude | default(omit) }}"
          register: berth_cleanup_cgroups
          failed_when: false

        - name: Remove dead containers
          berth.containers.container_gc:
            engines: "{{ berth_cleanup_engines | default(['docker']) }}"
            min_age: "{{ berth_cleanup_min_age | default(omit) }}"
            keep_last: "{{ berth_cleanup_keep_last | default(omit) }}"
            labels: "{{ berth_cleanup_labels | default(omit) }}"
            exclude: "{{ berth_cleanup_exclude | default(omit) }}"
          when: berth_cleanup_containers | default(false) | bool and berth_cleanup_cgroups.msg is not defined
          register: berth_cleanup_collected
          failed_when: false

      # A host that failed is published too, and still counts as failed.
      always:
        - name: Publish the findings
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_cleanup: "{{ {inventory_hostname: __berth_summary.published} }}"

        - name: Summarise
          ansible.builtin.debug:
            msg: "{{ __berth_summary.lines }}"

    - name: Fail the host
      ansible.builtin.fail:
        msg: the summary above says why
      when: __berth_summary.published.status == 'failed'
