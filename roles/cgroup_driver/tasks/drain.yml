---
- name: Drain through kubectl
  delegate_to: "{{ cgroup_driver_kubectl_host }}"
  become: "{{ cgroup_driver_kubectl_become }}"
  block:
    - name: See whether the node is cordoned already
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + ['get', 'node', cgroup_driver_node, '--output=jsonpath={.spec.unschedulable}'] }}"
      register: cgroup_driver_cordoned
      changed_when: false

    - name: Evict the pods
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + cgroup_driver_words }}"
      vars:
        cgroup_driver_words:
          - drain
          - "{{ cgroup_driver_node }}"
          - --ignore-daemonsets
          - --timeout={{ cgroup_driver_drain_seconds }}s
          - --force={{ cgroup_driver_drain_force | bool }}
          - --delete-emptydir-data={{ cgroup_driver_drain_delete_emptydir_data | bool }}
      register: cgroup_driver_eviction
      changed_when: true
      failed_when: false

    - name: Give back a node that could not be drained
      ansible.builtin.import_tasks: uncordon.yml
      when: cgroup_driver_eviction.rc != 0

    - name: Stop at a failed drain
      ansible.builtin.fail:
        msg: "{{ cgroup_driver_eviction.stderr_lines[-5:] | join(' ') }}"
      when: cgroup_driver_eviction.rc != 0

    - name: List the pods that the drain has left
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + cgroup_driver_words }}"
      vars:
        cgroup_driver_words:
          - get
          - pods
          - --all-namespaces
          - --field-selector=spec.nodeName={{ cgroup_driver_node }}
          - >-
            --output=jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.name}
            {.status.containerStatuses[0].containerID}
            {.metadata.ownerReferences[?(@.controller==true)].kind}{"\n"}{end}
      register: cgroup_driver_left
      changed_when: false
