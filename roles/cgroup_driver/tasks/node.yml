---
- name: Mark the host as under way
  ansible.builtin.set_fact:
    cgroup_driver_outcome: "{{ cgroup_driver_outcome | combine({'status': 'unreachable'}) }}"

- name: Switch one host
  block:
    - name: Drain the node
      ansible.builtin.import_tasks: drain.yml
      when: cgroup_driver_drains

    - name: Switch the driver
      berth.containers.runtime_cgroup_driver:
        allow_disruption: "{{ cgroup_driver_allow_disruption }}"
        allowed_pods: "{{ cgroup_driver_daemons + cgroup_driver_static if cgroup_driver_drains else [] }}"
      vars:
        cgroup_driver_daemons: "{{ cgroup_driver_left.stdout_lines | select('search', ' DaemonSet$') | map('split') | map('first') | list }}"
        cgroup_driver_static: "{{ cgroup_driver_plan.disrupted | selectattr('kind', 'eq', 'static_pod') | map(attribute='name') | list }}"
      register: cgroup_driver_switch

    - name: Reboot
      ansible.builtin.reboot:
        reboot_timeout: "{{ cgroup_driver_ready_seconds | float | int }}"
      when: cgroup_driver_reboots

    - name: Wait for the node
      ansible.builtin.import_tasks: ready.yml
      when: cgroup_driver_registered

    - name: Clear the old driver's cgroups
      berth.containers.cgroup_cleanup:
        kinds: [kubernetes]
      when: "'kubelet' in cgroup_driver_switch.restarted and not cgroup_driver_reboots"

    - name: Uncordon the node
      ansible.builtin.import_tasks: uncordon.yml
      when: cgroup_driver_drains

    # What it finds may be older than the switch, so it stops nothing.
    - name: Check that the limits hold
      berth.containers.cgroup_limits_info:
        kinds: [unit, docker, kubernetes]
      register: cgroup_driver_limits
      failed_when: false
      when: cgroup_driver_live

    - name: Show the limits that are not enforced
      ansible.builtin.debug:
        msg: "{{ cgroup_driver_unenforced or 'the limits could not be checked: ' ~ cgroup_driver_limits.msg }}"
      when: cgroup_driver_unenforced | length > 0 or cgroup_driver_limits.msg is defined

    - name: Record the switch
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ cgroup_driver_outcome | combine(cgroup_driver_news) }}"
      vars:
        cgroup_driver_news:
          status: switched
          files: "{{ cgroup_driver_switch.files }}"
          restarted: "{{ cgroup_driver_switch.restarted }}"
          disrupted: "{{ cgroup_driver_switch.disrupted }}"
          components: "{{ cgroup_driver_switch.components }}"
          problems: "{{ cgroup_driver_switch.problems }}"
          limits: "{{ cgroup_driver_unenforced }}"

  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ cgroup_driver_outcome | combine({'status': 'failed', 'msg': cgroup_driver_failure}) }}"
