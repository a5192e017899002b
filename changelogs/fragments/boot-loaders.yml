---
bugfixes:
  - cgroup_mode - grubby no longer destroys ``GRUB_CMDLINE_LINUX_DEFAULT`` in ``/etc/default/grub``. The module backs up and edits
    the file itself, and refuses an assignment that it cannot edit safely. Check that line on Red Hat hosts that 0.2.0 switched.
  - cgroup_mode - in an image, ``$kernelopts`` is read and edited in ``grubenv``, so that the next kernel boots the new mode too.
  - cgroup_mode - a switch to ``hybrid`` or ``v1`` is refused if the kernel has no memory controller for cgroup v1.
