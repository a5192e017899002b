---
- name: Ask which hosts to switch
  hosts: "{{ '!all' if berth_hosts is defined else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Stop without berth_hosts
      ansible.builtin.fail:
        msg: A switch reboots its hosts, so it has no default hosts. Name them, as in -e berth_hosts=workers

- name: Switch the cgroup mode
  hosts: "{{ berth_hosts | default('!all') | berth.containers.host_pattern(groups) }}"
  gather_facts: false
  become: true
  strategy: ansible.builtin.linear
  tasks:
    - name: Switch the hosts
      block:
        - name: Apply the role
          ansible.builtin.import_role:
            name: berth.containers.cgroup_driver
          vars:
            __cgroup_driver_mode:
              mode: "{{ berth_cgroup_mode | default('v2') }}"
              force: "{{ berth_cgroup_mode_force | default(false) | bool }}"

      # Hosts that failed or dropped out are published too, and still count as failed.
      always:
        - name: Publish the outcome  # noqa: run-once[task]
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_switch_cgroup_mode: "{{ (__berth_outcomes | berth.containers.switch_summary).published }}"
          vars:
            __berth_outcomes: "{{ ansible_play_hosts_all | map('extract', hostvars, 'cgroup_driver_outcome') | select('defined') | list }}"
          run_once: true
