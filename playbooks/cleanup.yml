---
- name: Remove leaked cgroups and dead containers
  hosts: "{{ berth_hosts | default('all') }}"
  gather_facts: false
  become: true
  tasks:
    # Ansible runs no further task for a host that it cannot reach. Every other host replaces this entry.
    - name: Enter the host in the findings
      ansible.builtin.set_stats:
        per_host: false
        data:
          berth_cleanup: "{{ {inventory_hostname: dict(status='unreachable', msg='no connection, or it was lost')} }}"

    - name: Clean the host
      block:
        - name: Remove the cgroups of dead containers
          berth.containers.cgroup_cleanup:
            kinds: "{{ berth_cleanup_kinds | default(omit) }}"
            pinned: "{{ berth_cleanup_pinned | default(omit) }}"
            exclude: "{{ berth_cleanup_exclude | default(omit) }}"
          register: berth_cleanup_cgroups

        - name: Remove dead containers
          berth.containers.container_gc:
            engines: "{{ berth_cleanup_engines | default(['docker']) }}"
            min_age: "{{ berth_cleanup_min_age | default(omit) }}"
            keep_last: "{{ berth_cleanup_keep_last | default(omit) }}"
            labels: "{{ berth_cleanup_labels | default(omit) }}"
            exclude: "{{ berth_cleanup_exclude | default(omit) }}"
          when: berth_cleanup_containers | default(false) | bool
          register: berth_cleanup_collected

      # A host that failed is published too, and still counts as failed.
      always:
        - name: Report
          vars:
            berth_cleanup_counts: "{{ berth_cleanup_cgroups.summary | default({}) }}"
            berth_cleanup_gc: "{{ berth_cleanup_collected | default({}) }}"
            berth_cleanup_problems: "{{ berth_cleanup_cgroups.problems | default([]) + berth_cleanup_gc.problems | default([]) }}"
            berth_cleanup_status: >-
              {{ 'failed' if berth_cleanup_cgroups is failed or berth_cleanup_gc is failed
                 else 'incomplete' if berth_cleanup_problems | length > 0
                 else 'ok' if berth_cleanup_cgroups is not changed and berth_cleanup_gc is not changed
                 else 'would_clean' if ansible_check_mode
                 else 'cleaned' }}
            berth_cleanup_findings:
              status: "{{ berth_cleanup_status }}"
              msg: "{{ berth_cleanup_cgroups.msg | default(berth_cleanup_gc.msg | default('')) }}"
              problems: "{{ berth_cleanup_problems }}"
              summary: "{{ berth_cleanup_counts }}"
              removed: "{{ berth_cleanup_cgroups.removed | default([]) | map(attribute='name') | list }}"
              pinned: "{{ berth_cleanup_cgroups.pinned | default([]) }}"
              doubts: "{{ berth_cleanup_cgroups.kept | default([]) | selectattr('doubt') | list }}"
              containers:
                summary: "{{ berth_cleanup_gc.summary | default({}) }}"
                removed: "{{ (berth_cleanup_gc.removed | default([]))[:100] }}"
                problems: "{{ berth_cleanup_gc.problems | default([]) }}"
          block:
            - name: Publish the findings
              ansible.builtin.set_stats:
                per_host: false
                data:
                  berth_cleanup: "{{ {inventory_hostname: berth_cleanup_findings} }}"

            - name: Summarise
              ansible.builtin.debug:
                msg: "{{ berth_cleanup_text.splitlines() }}"
              vars:
                berth_cleanup_text: |-
                  {{ berth_cleanup_status }}: {{ berth_cleanup_findings.msg }}
                  {%- for name in ['removed', 'moved', 'pinned', 'kept', 'dying'] if berth_cleanup_status != 'failed' %}
                  {{- berth_cleanup_counts[name] }} {{ name }}{{ '' if loop.last else ', ' }}
                  {%- endfor %}
                  {%- for cgroup in berth_cleanup_findings.pinned[:5] %}{% set holder = cgroup.processes[0] %}

                  {{ cgroup.name }} is pinned by {{ holder.name }} (pid {{ holder.pid }}, {{ holder.unit or 'unit unknown' }}):
                  {{- ' ' ~ holder.reason | default('berth_cleanup_pinned=move frees it') }}
                  {%- endfor %}
                  {%- for cgroup in berth_cleanup_findings.doubts[:5] %}

                  {{ cgroup.name }} is kept: {{ cgroup.reason }}
                  {%- endfor %}
                  {%- if berth_cleanup_gc.summary is defined %}

                  containers: {{ berth_cleanup_gc.summary.removed }} removed, {{ berth_cleanup_gc.summary.kept }} kept
                  {%- endif %}
                  {%- for problem in berth_cleanup_problems %}

                  {{ problem }}
                  {%- endfor %}
