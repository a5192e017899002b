---
- name: Install LXC and bring up the containers
  hosts: "{{ berth_hosts | default('lxc_hosts') }}"
  gather_facts: false
  become: true
  vars:
    __berth_containers: "{{ lxc_container_result.containers | default([]) }}"
    __berth_summary:
      status: "{{ 'failed' if __berth_failure is defined else 'changed' if __berth_changed else 'ok' }}"
      msg: "{{ __berth_failure | default('') }}"
      containers: "{{ __berth_containers | items2dict(key_name='name', value_name='state') }}"
      addresses: "{{ __berth_containers | items2dict(key_name='name', value_name='ips') }}"
      restart_required: "{{ __berth_containers | selectattr('restart_required') | map(attribute='name') | list }}"
    __berth_changed: "{{ lxc_container_result is changed or __lxc_host_found is changed or __lxc_host_lacks_packages | bool }}"
  tasks:
    - name: Provision
      block:
        - name: Set up the host
          ansible.builtin.import_role:
            name: berth.containers.lxc_host

        - name: Bring up the containers
          ansible.builtin.import_role:
            name: berth.containers.lxc_container
      rescue:
        - name: Note the failure
          ansible.builtin.set_fact:
            __berth_failure: "{{ ansible_failed_result.msg | default('see the failed task') }}"

    - name: Publish the summary
      ansible.builtin.set_stats:
        data:
          berth_provision: "{{ {inventory_hostname: __berth_summary} }}"
        per_host: false

    - name: Show the containers
      ansible.builtin.debug:
        msg: |-
          {% for container in __berth_containers %}
          {{ "%-20s %-8s %s" | format(container.name, container.state, container.ips | join(" ") or "-") }}
          {{- " (failed)" if container.failed is defined else " (restart required)" if container.restart_required else "" }}
          {% else %}
          No containers.
          {% endfor %}

    - name: Fail the host
      ansible.builtin.fail:
        msg: "{{ __berth_failure }}"
      when: __berth_failure is defined
