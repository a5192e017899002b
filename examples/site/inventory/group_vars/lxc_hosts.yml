---
lxc_host_domain: lxc

lxc_container_defaults:
  template: download
  template_options: {dist: debian, release: bookworm, arch: amd64}
  autostart: true
  bootstrap:
    script: |
      set -e
      apt-get update
      apt-get install -y python3 python3-apt

lxc_container_list:
  - name: db
    groups: [databases]
    network: {eth0: {ipv4: 10.0.3.30/24, gateway: 10.0.3.1}}
    start_order: 10
    protected: true
  - name: web
    groups: [webservers]
    network: {eth0: {ipv4: 10.0.3.20/24, gateway: 10.0.3.1}}
    start_order: 20
    ports: ["8080:80"]

berth_backup_dest: /srv/backups
berth_backup_keep_daily: 7
berth_backup_keep_weekly: 4
berth_backup_verify: boot
