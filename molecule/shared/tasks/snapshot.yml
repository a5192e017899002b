---
- name: Note what the host's configuration looks like
  ansible.builtin.shell: |
    find /etc /usr /var/lib /var/cache/apt -xdev -type f -not -path '/var/lib/systemd/*' -printf '%p %s %T@\n' > /run/files
    sort /run/files > /run/{{ snapshot }}
    ls /sys/class/net >> /run/{{ snapshot }}
  changed_when: false
