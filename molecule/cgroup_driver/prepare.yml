---
- name: Prepare
  hosts: lxc_hosts
  gather_facts: false
  tasks:
    - name: Configure Docker for cgroupfs
      ansible.builtin.copy:
        dest: /etc/docker/daemon.json
        content: |
          {
            "log-driver": "local",
            "exec-opts": ["native.cgroupdriver=cgroupfs"]
          }
        mode: "0640"

    - name: Start a container under cgroupfs
      ansible.builtin.shell: |
        set -e
        cp /etc/docker/daemon.json /root/daemon.json
        systemctl restart docker
        docker load --quiet --input /srv/busybox.tar
        docker run --detach --network none --name app localhost/busybox:lab
        test -d /sys/fs/cgroup/docker/$(docker ps --quiet --no-trunc)
      changed_when: true

    - name: Record the host's state before check mode runs
      ansible.builtin.import_tasks: tasks/state.yml
      vars:
        moment: before
