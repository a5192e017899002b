---
lxc_host_domain: lxc

lxc_container_profiles:
  tiny:
    template: busybox
  debian:
    template: download
    template_options: {dist: debian, release: bookworm, arch: amd64}
    bootstrap:
      script: set -e; date >> /root/bootstrapped

lxc_container_network_profiles:
  lan:
    eth0: {type: veth, link: lxcbr0, flags: up}

lxc_container_defaults:
  network_profile: lan
  autostart: true
  wait_for: {address: true}

lxc_container_list:
  - name: web
    profile: debian
    network:
      eth0: {ipv4: 10.0.3.20/24, gateway: 10.0.3.1}
  - name: worker
    profile: debian
  - name: dns
    profile: tiny
    network:
      eth0: {ipv4: 10.0.3.21/24, gateway: 10.0.3.1}
  - name: www
    profile: tiny
    ports: ["8080:80"]
    bootstrap:
      script: |
        set -e
        mkdir -p /www
        echo "Hello from the container $(hostname)" > /www/index.html
        sed -i '2i httpd -h /www' /etc/init.d/rcS
        httpd -h /www
  - name: probe
    profile: tiny
