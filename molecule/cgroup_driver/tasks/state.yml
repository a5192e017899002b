---
- name: Record the configuration, the daemons' processes and the containers
  ansible.builtin.shell: |
    set -e
    exec > /run/{{ moment }}
    find /etc -xdev -type f -printf '%p %s %T@\n'
    ls /var/lib
    pidof dockerd containerd
    docker ps --quiet
  changed_when: false
