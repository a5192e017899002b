---
- name: Update kubeadm
  block:
    - name: Update kubeadm's ConfigMap
      berth.containers.kubeadm_cgroup_driver:
        driver: "{{ cgroup_driver_name }}"
        switched_nodes: "{{ __cgroup_driver_progress.switched_nodes }}"
        force: "{{ __cgroup_driver_settings.update_kubeadm_config == 'true' }}"
      delegate_to: "{{ cgroup_driver_kubectl_host }}"
      become: "{{ cgroup_driver_kubectl_become }}"
      register: __cgroup_driver_kubeadm

    - name: Record why the ConfigMap was not updated
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ cgroup_driver_outcome | berth.containers._rollout('noted', result=__cgroup_driver_kubeadm) }}"
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        cgroup_driver_outcome: "{{ __cgroup_driver_failed }}"
