---
- name: Wait through kubectl
  delegate_to: "{{ cgroup_driver_kubectl_host }}"
  become: "{{ cgroup_driver_kubectl_become }}"
  vars:
    cgroup_driver_get_lease: [get, lease, --namespace=kube-node-lease, "{{ cgroup_driver_node }}", "--output=jsonpath={.spec.renewTime}"]
  block:
    - name: Wait for the API server
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + ['get', '--raw=/readyz'] }}"
      register: cgroup_driver_answer
      until: cgroup_driver_answer.rc == 0
      retries: "{{ cgroup_driver_polls }}"
      delay: 3
      changed_when: false
      when: cgroup_driver_control_plane

    # A node stays Ready for most of a minute after its kubelet has gone, so Ready alone proves nothing.
    - name: Read kubelet's last heartbeat
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + cgroup_driver_get_lease }}"
      register: cgroup_driver_heartbeat
      until: cgroup_driver_heartbeat.rc == 0
      retries: "{{ cgroup_driver_polls }}"
      delay: 3
      changed_when: false

    - name: Wait for the next heartbeat
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + cgroup_driver_get_lease }}"
      register: cgroup_driver_answer
      until: cgroup_driver_answer.rc == 0 and cgroup_driver_answer.stdout != cgroup_driver_heartbeat.stdout
      retries: "{{ cgroup_driver_polls }}"
      delay: 3
      changed_when: false

    - name: Wait until the node is Ready
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + ['get', 'node', cgroup_driver_node, '--no-headers'] }}"
      register: cgroup_driver_answer
      until: cgroup_driver_answer.stdout is match('[^ ]+ +Ready')
      retries: "{{ cgroup_driver_polls }}"
      delay: 3
      changed_when: false

    # Behind a load balancer, another node's server may have answered so far.
    - name: Wait until the node's own API server is ready
      ansible.builtin.command:
        argv: "{{ cgroup_driver_kubectl + cgroup_driver_words }}"
      vars:
        cgroup_driver_pod: kube-apiserver-{{ cgroup_driver_node }}
        cgroup_driver_words:
          - get
          - pod
          - --namespace=kube-system
          - "{{ cgroup_driver_pod }}"
          - --output=jsonpath={.status.containerStatuses[0].ready} {.status.containerStatuses[0].containerID}
      register: cgroup_driver_answer
      until:
        - cgroup_driver_answer.stdout is match('true .')
        - cgroup_driver_answer.stdout.split()[1] not in cgroup_driver_left.stdout | default('')
      retries: "{{ cgroup_driver_polls }}"
      delay: 3
      changed_when: false
      when: ('kube-system/' ~ cgroup_driver_pod) in cgroup_driver_switch.disrupted | map(attribute='name')
