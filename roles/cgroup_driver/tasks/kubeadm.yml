---
# `kubeadm upgrade` and `kubeadm join` write each node's kubelet configuration from this ConfigMap.
- name: Update kubeadm's ConfigMap
  delegate_to: "{{ cgroup_driver_kubectl_host }}"
  become: "{{ cgroup_driver_kubectl_become }}"
  vars:
    cgroup_driver_insists: "{{ cgroup_driver_update_kubeadm_config | string | lower == 'true' }}"
    # Until 1.23 the name ended in the release.
    cgroup_driver_map_names: >-
      {{ cgroup_driver_maps.stdout_lines | default([]) | select('match', 'configmap/kubelet-config$') | list
         or cgroup_driver_maps.stdout_lines | default([]) | select('match', 'configmap/kubelet-config-[0-9.]+$') | sort }}
    cgroup_driver_old_text: "{{ (cgroup_driver_map.stdout | from_json).data.kubelet }}"
    cgroup_driver_outdated: >-
      {{ cgroup_driver_map_names | length > 0
         and (cgroup_driver_old_text | from_yaml).cgroupDriver | default('systemd', true) != cgroup_driver_name }}
    cgroup_driver_dissenters: >-
      {{ cgroup_driver_others.results | default([])
         | rejectattr('stdout', 'search', '"cgroupDriver":"' ~ cgroup_driver_name) | map(attribute='cgroup_driver_other') | list }}
  block:
    - name: Look for kubeadm's ConfigMap
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + ['get', 'configmaps', '--namespace=kube-system', '--output=name'] }}"
      check_mode: false
      register: cgroup_driver_maps
      changed_when: false
      failed_when: cgroup_driver_insists and cgroup_driver_maps.rc != 0

    - name: Read the ConfigMap
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + ['get', cgroup_driver_map_names[-1], '--namespace=kube-system', '--output=json'] }}"
      check_mode: false
      register: cgroup_driver_map
      changed_when: false
      when: cgroup_driver_map_names | length > 0

    - name: List the Linux nodes
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + ['get', 'nodes', '--selector=kubernetes.io/os!=windows', '--output=name'] }}"
      check_mode: false
      register: cgroup_driver_all_nodes
      changed_when: false
      when: cgroup_driver_outdated and not cgroup_driver_insists

    - name: Ask the kubelets that are not part of this run
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + ['get', '--raw=/api/v1/nodes/' ~ cgroup_driver_other ~ '/proxy/configz'] }}"
      loop: >-
        {{ cgroup_driver_all_nodes.stdout_lines | default([]) | map('basename')
           | reject('in', cgroup_driver_outcomes | selectattr('agrees') | map(attribute='node') | list) | list }}
      loop_control:
        loop_var: cgroup_driver_other
      check_mode: false
      register: cgroup_driver_others
      changed_when: false
      failed_when: false

    # With the resourceVersion that was read, so that an edit made meanwhile is not lost.
    - name: Write the driver into the ConfigMap
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + ['replace', '--filename=-'] + (['--dry-run=server'] if ansible_check_mode else []) }}"
        stdin: "{{ cgroup_driver_map.stdout | from_json | combine({'data': {'kubelet': cgroup_driver_new_text}}, recursive=true) | to_json | string }}"
      vars:
        cgroup_driver_line: "cgroupDriver: {{ cgroup_driver_name }}"
        cgroup_driver_new_text: >-
          {{ cgroup_driver_old_text | regex_replace('(?m)^cgroupDriver:.*$', cgroup_driver_line)
             if cgroup_driver_old_text is search('(?m)^cgroupDriver:')
             else cgroup_driver_old_text | regex_replace('(?m)^(?=kind:)', cgroup_driver_line ~ cgroup_driver_newline) }}
        cgroup_driver_newline: "\n"
      check_mode: false
      changed_when: true
      when:
        - cgroup_driver_outdated and cgroup_driver_dissenters | length == 0
        - cgroup_driver_new_text != cgroup_driver_old_text
      register: cgroup_driver_replaced

    - name: Warn that the ConfigMap was not updated
      when: cgroup_driver_maps.rc != 0 or (cgroup_driver_outdated and cgroup_driver_replaced is skipped)
      vars:
        cgroup_driver_warning: >-
          kubeadm's kubelet-config ConfigMap was not updated, so `kubeadm upgrade` may undo the switch:
          {{ 'kubectl failed: ' ~ cgroup_driver_maps.stderr | default(cgroup_driver_maps.msg, true) if cgroup_driver_maps.rc != 0
             else 'these nodes use another driver or do not answer: ' ~ cgroup_driver_dissenters | join(', ') if cgroup_driver_dissenters
             else 'it is not laid out as kubeadm writes it; edit it by hand' }}
      block:
        - name: Show the warning
          ansible.builtin.debug:
            msg: "WARNING: {{ cgroup_driver_warning }}"

        - name: Record the warning
          ansible.builtin.set_fact:
            cgroup_driver_outcome: "{{ cgroup_driver_outcome | combine({'problems': cgroup_driver_outcome.problems + [cgroup_driver_warning]}) }}"

  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ cgroup_driver_outcome | combine({'status': 'failed', 'msg': cgroup_driver_failure}) }}"
