---
- name: Ask which hosts to switch
  hosts: "{{ '!all' if berth_hosts is defined else 'localhost' }}"
  gather_facts: false
  tasks:
    - name: Stop without berth_hosts
      ansible.builtin.fail:
        msg: A switch restarts workloads, so it has no default hosts. Name them, as in -e berth_hosts=workers

- name: Switch the cgroup driver
  hosts: "{{ berth_hosts | default('!all') }}"
  gather_facts: false
  become: true
  strategy: ansible.builtin.linear
  tasks:
    - name: Switch the hosts
      block:
        - name: Apply the role
          ansible.builtin.import_role:
            name: berth.containers.cgroup_driver

      # Hosts that failed or dropped out are published too, and still count as failed.
      always:
        - name: Publish the outcome  # noqa: run-once[task]
          ansible.builtin.set_stats:
            per_host: false
            data:
              berth_switch_cgroup_driver: "{{ dict(berth_outcomes | map(attribute='host') | zip(berth_outcomes)) }}"
          vars:
            berth_outcomes: >-
              {{ ansible_play_hosts_all | map('extract', hostvars) | selectattr('cgroup_driver_outcome', 'defined')
                 | map(attribute='cgroup_driver_outcome') | list }}
          run_once: true

        - name: Summarise
          ansible.builtin.debug:
            msg: |-
              {{ cgroup_driver_outcome.status }}{{ ': ' ~ cgroup_driver_outcome.msg if cgroup_driver_outcome.msg else '' }}
              {%- for name, component in cgroup_driver_outcome.components.items() if not component.not_applicable %}

              {{ name }}: {{ component.live or component.configured or 'unknown' }} ({{ component.source }})
              {%- endfor %}
              {%- if cgroup_driver_outcome.restarted and cgroup_driver_outcome.status in ['switched', 'would_switch'] %}

              restarts: {{ cgroup_driver_outcome.restarted | join(', ') }}; running pods and containers affected:
              {{- ' ' ~ cgroup_driver_outcome.disrupted | length }}
              {%- endif %}
              {%- for problem in cgroup_driver_outcome.problems %}

              problem: {{ problem }}
              {%- endfor %}
          when: cgroup_driver_outcome is defined
