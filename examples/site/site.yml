---
- name: Provision the host and its containers
  ansible.builtin.import_playbook: berth.containers.provision

- name: Set up the database
  hosts: databases
  gather_facts: false
  tasks:
    - name: Install PostgreSQL
      ansible.builtin.apt:
        name: postgresql
        install_recommends: false

    - name: Listen on the bridge
      ansible.builtin.copy:
        content: "listen_addresses = '*'\n"
        dest: /etc/postgresql/15/main/conf.d/listen.conf
        mode: "0644"
      notify: Restart PostgreSQL

    - name: Let the web server log in
      ansible.builtin.lineinfile:
        path: /etc/postgresql/15/main/pg_hba.conf
        line: host all all 10.0.3.20/32 scram-sha-256
      notify: Restart PostgreSQL
  handlers:
    - name: Restart PostgreSQL
      ansible.builtin.systemd:
        name: postgresql@15-main
        state: restarted

- name: Set up the web server
  hosts: webservers
  gather_facts: false
  tasks:
    - name: Install nginx and the database's client
      ansible.builtin.apt:
        name: [nginx, postgresql-client]
        install_recommends: false

    - name: Write the page
      ansible.builtin.copy:
        content: "Hello from {{ inventory_hostname }}\n"
        dest: /var/www/html/index.html
        mode: "0644"
