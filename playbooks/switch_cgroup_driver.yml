---
- name: Require berth_hosts
  hosts: "{{ '!all' if berth_hosts is defined else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Stop without berth_hosts
      ansible.builtin.fail:
        msg: A switch restarts workloads, so it has no default hosts. Name the hosts, as in -e berth_hosts=workers

- name: Switch the cgroup driver
  hosts: "{{ berth_hosts | default('!all') | berth.containers._host_pattern(groups) }}"
  gather_facts: false
  become: true
  strategy: ansible.builtin.linear
  tasks:
    # Ansible runs no further task for an unreachable host. Every other host replaces this entry.
    - name: Prepare the stats for an unreachable host
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_switch_cgroup_driver: "{{ {inventory_hostname: dict(status='unreachable', msg='no connection, or it was lost')} }}"

    - name: Switch the hosts
      block:
        - name: Check the variables
          berth.containers._check_variables:
            of: switch_cgroup_driver

        - name: Apply the role
          ansible.builtin.import_role:
            name: berth.containers.cgroup_driver

      # Hosts that failed or became unreachable are published too, and still count as failed.
      always:
        - name: Publish the outcome  # noqa: run-once[task]
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_switch_cgroup_driver: "{{ (__berth_outcomes | berth.containers._summary('switch')).published }}"
          vars:
            __berth_outcomes: "{{ ansible_play_hosts_all | map('extract', hostvars, 'cgroup_driver_outcome') | select('defined') | list }}"
          run_once: true

        - name: Publish that the role refused its variables
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_switch_cgroup_driver: "{{ {inventory_hostname: dict(status='failed', msg='a variable has a bad value')} }}"
          when: cgroup_driver_outcome is not defined
