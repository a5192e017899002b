---
- name: Prepare
  hosts: lxc_hosts
  gather_facts: false
  tasks:
    - name: Start a container by hand, and note what must not change
      ansible.builtin.shell: |
        set -e
        lxc-create -n old -t busybox
        lxc-start -n old
        lxc-info -pH -n old > /root/init
        cp /run/lxc/dnsmasq.pid /root/dnsmasq
        sha256sum /etc/default/lxc-net /etc/lxc/default.conf /var/lib/lxc/old/config > /root/sums
      changed_when: true
