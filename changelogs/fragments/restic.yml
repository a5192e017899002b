---
minor_changes:
  - >-
    lxc_backup and the playbook backup - store backups in a restic repository, with the options ``repository``,
    ``password_file`` or ``password``, ``secret_environment``, ``init`` and ``lock_timeout``. The playbook and the role
    lxc_host install restic when a repository is named.
  - lxc_backup - ``exclude`` leaves paths out of a backup, and ``before_command`` runs in the container before the copy.
  - lxc_container_ext - ``restore_from`` takes a mapping that names a restic repository and its key.
  - >-
    The audit lists the repositories that containers are backed up to. A repository that cannot be opened is the new
    finding ``backup_unchecked``.
