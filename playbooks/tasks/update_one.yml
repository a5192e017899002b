---
- name: Update the container with the user's tasks
  vars:
    __berth_options: "{{ hostvars[lxc_container_host].__berth_update_options }}"
  module_defaults:
    berth.containers._lxc_update: "{{ hostvars[lxc_container_host].__berth_update_options }}"
  block:
    - name: Take a snapshot
      berth.containers._lxc_update:
        step: begin
        containers: ["{{ ansible_lxc_name }}"]
        lxc_path: "{{ ansible_lxc_path }}"
      delegate_to: "{{ lxc_container_host }}"
      become: true
      environment: &naming
        BERTH_VARIABLE_PREFIX: berth_update_  # so that messages name the variables, not the module options
      register: __berth_update_begun

    - name: Run the tasks
      block:
        - name: Include berth_update_tasks
          ansible.builtin.include_tasks: "{{ __berth_options.tasks | realpath }}"

        - name: Run the handlers of the tasks
          ansible.builtin.meta: flush_handlers

      rescue:
        - name: Roll back
          berth.containers._lxc_update:
            step: finish
            containers: ["{{ ansible_lxc_name }}"]
            lxc_path: "{{ ansible_lxc_path }}"
            snapshot: "{{ __berth_update_begun.containers[0].snapshot | default('') }}"
            failure: a task of berth_update_tasks failed
          delegate_to: "{{ lxc_container_host }}"
          become: true
          environment: *naming
          register: __berth_update_ended

    - name: Check the container, and roll back after a failure
      berth.containers._lxc_update:
        step: finish
        containers: ["{{ ansible_lxc_name }}"]
        lxc_path: "{{ ansible_lxc_path }}"
        snapshot: "{{ __berth_update_begun.containers[0].snapshot | default('') }}"
      delegate_to: "{{ lxc_container_host }}"
      become: true
      environment: *naming
      register: __berth_update_ended

  rescue:
    - name: Stop the run
      ansible.builtin.group_by:
        key: __berth_update_failed
      changed_when: false
