#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: lxc_container_ext
short_description: Create, configure and run LXC containers
version_added: 0.1.0
description:
  - Brings one container, or many at once, to a state, with a working network and a bootstrap that runs once to success.
  - Only what the task names is managed, and containers that are not listed are never touched.
  - Options stack, from low to high, as the profiles in their order, the task, and the entry of O(containers).
    Mappings merge key by key; lists and scalars replace. The defaults named below apply after that.
  - Sizes are bytes or V(512M), V(1.5G), V(1GiB) (powers of 1024). Durations are seconds or V(90s), V(15m), V(12h),
    V(7d).
author:
  - The berth.containers maintainers (!UNKNOWN)
requirements:
  - The command-line tools of LXC 4 or later
extends_documentation_fragment:
  - berth.containers.attributes
notes:
  - In check mode a missing LXC, template or bridge is a warning, as a role may provide it first. A real run refuses.
  - The task's arguments are neither logged on the host nor returned, as a secret could be anywhere in them.
seealso:
  - module: berth.containers.lxc_container_info
options:
  name:
    description: The one container. Up to 63 letters, digits, C(_), C(.) and C(-). Give this or O(containers).
    type: str
  containers:
    description:
      - Many containers. An entry has a C(name) and any other option but O(containers), O(parallel) and the definitions.
      - Bad input in any entry refuses the whole task. A container that fails later fails the task, and the others go
        on.
    type: list
    elements: dict
  parallel:
    description: How many containers are worked on at once.
    type: int
    default: 8
  state:
    description:
      - V(started) if not given. V(present) makes and starts a missing container, and leaves an existing one up or down.
      - V(clone) only sees to O(clone_name).
      - V(absent) never deletes a mount's source, or a O(directory) that this module did not make.
    type: str
    choices: [started, stopped, frozen, restarted, absent, present, clone]
  profile:
    description: Names from O(profile_definitions), lowest first.
    type: list
    elements: str
  profile_definitions:
    description: A name and its options, for each profile. A profile cannot hold a name, a state, a profile or a secret.
    type: dict
  lxc_path:
    description: The folder that holds the container. If not given, what C(lxc-config lxc.lxcpath) says for this user.
    type: path
  template:
    description:
      - The LXC template to create it from, by name or by path. There is no default.
      - O(template), O(image) and O(clone_from) count only at creation, and one from a higher layer replaces the others.
    type: str
  template_options:
    description: 'Arguments for the template: a mapping (C(dist: debian) gives C(--dist debian)), a list, or a string.'
    type: raw
    aliases: [options]
  image:
    description: A tarball of a rootfs, on the host. The container gets its own host name, machine id and SSH host keys.
    type: path
  clone_from:
    description:
      - A stopped container in the same O(lxc_path) to copy. It may be an entry of the same task with O(state=stopped).
      - Or C(NAME/SNAPSHOT), a snapshot that M(berth.containers.lxc_snapshot) has taken. Its container may run.
      - The clone gets its own MAC, host name, machine id, SSH host keys and bootstrap, and no static address of its
        source.
    type: str
  restore_from:
    description:
      - A backup of M(berth.containers.lxc_backup), a tarball of O(archive), or a folder with backups, of which the
        newest of this name is taken. It counts only at creation, and then in place of any other source.
      - Under its old name it is the same machine, with its MAC, host keys and bootstrap record. Under another it gets
        its own identity, as a clone does, but is not bootstrapped again.
    type: path
  renamed_from:
    description:
      - If that container exists and this one does not, it is stopped and takes this name, with its data, MAC, snapshots
        and unit. If both exist, that is refused.
    type: str
  snapshot:
    description: Makes the clone a snapshot, which is quick and depends on its source.
    type: bool
  config:
    description: A config file on the host for a new container to start from, in place of LXC's C(default.conf).
    type: path
  backing_store:
    description: The storage of a new container. A directory if not given, or LVM if O(vg_name) is.
    type: str
    choices: [dir, lvm, loop, btrfs, overlayfs, overlay, zfs]
    aliases: [backing]
  lv_name:
    description: The logical volume to make. The container's name if not given, and always for a clone.
    type: str
    aliases: [lvname]
  vg_name:
    description: Its volume group, V(lxc) if not given.
    type: str
    aliases: [vgname]
  thinpool:
    description: Its thin pool.
    type: str
  fs_type:
    description: The file system for LVM and loop storage, V(ext4) if not given.
    type: str
    aliases: [fstype]
  fs_size:
    description: The size of LVM and loop storage, V(5G) if not given.
    type: raw
    aliases: [size]
  directory:
    description: Where to put the rootfs of a new container. If the directory exists already, it is never deleted.
    type: path
  zfs_root:
    description: The ZFS dataset under which to make the container's own.
    type: str
  unprivileged:
    description:
      - Maps a new container's ids from its owner's C(subuid) and C(subgid) ranges. An ordinary user's always are.
    type: bool
  ephemeral:
    description: Has a new container deleted when it stops. It is therefore never restarted to apply a change.
    type: bool
  create_timeout:
    description: How long a creation, a clone or an archive may take, V(30m) if not given.
    type: raw
  container_log:
    description: Logs the creation to C(/var/log/lxc/lxc-NAME.log), or for an ordinary user to its home.
    type: bool
  container_log_level:
    description: The level of that log, V(INFO) if not given.
    type: str
    choices: [INFO, info, Info, ERROR, error, Error, DEBUG, debug, Debug]
  network_profile:
    description: A name from O(network_profile_definitions).
    type: str
  network_profile_definitions:
    description: A name and a mapping like O(network), for each network profile.
    type: dict
  network:
    description:
      - For each interface name, any of C(type), C(link), C(flags), C(hwaddr) (or C(mac)), C(ipv4) and C(ipv6) (one or a
        list, with the prefix length), C(gateway), C(gateway6), C(mtu), C(disable), and other C(lxc.net.N) sub-keys.
      - Each field comes from here, or else the network profile, or else what the container has. Null removes a field.
      - With no network option, an existing container's network is untouched, and a new one keeps LXC's default. If that
        gives it none, it gets C(eth0) on C(lxcbr*), C(br0) or the only bridge.
      - A MAC is chosen once and kept. No gateway is invented. The guest is set up to keep a static address.
    type: dict
    aliases: [nic_opts]
  mounts:
    description:
      - For each path inside, the C(source) on the host, and any of C(read_only), C(create) (make a missing source as a
        directory), C(owner) and C(group) (numeric ids as seen inside, given to the source itself).
      - Null removes a mount.
    type: dict
  devices:
    description:
      - For each device node of the host, a mapping with any of C(path) (inside; the same for a new one) and C(optional)
        (start without it when it is missing; false for a new one). Null removes a device.
      - The node is bound in, and allowed where the container has device rules. It keeps its owner and mode, so one
        that an unprivileged container could not open is refused.
    type: dict
  nesting:
    description:
      - Lets Docker or LXC run inside. Its capabilities, seccomp filter and device rules stay, and so does AppArmor,
        with LXC's generated profile for nesting in place of a stock one.
    type: bool
  container_config:
    description:
      - Raw LXC keys. In a mapping, a value or a list of values replaces the key's lines, and null removes them.
      - In a list of C(key = value) lines, a single-valued key is replaced, and one that accumulates is added to.
      - Keys of LXC 2 are translated.
    type: raw
  migrate_config:
    description: Translates the keys of LXC 2 in the container's own config. Without it they are an error.
    type: bool
  limits:
    description:
      - Resource limits, the same on cgroup v1 and v2, applied without a restart. V(max) lifts one.
      - A limit that the host cannot enforce is an error.
    type: dict
    suboptions:
      memory:
        description: A size.
        type: raw
      swap:
        description: The swap that it may use beyond O(limits.memory).
        type: raw
      cpus:
        description: How many CPUs' worth of time, such as V(0.5).
        type: raw
      cpu_weight:
        description: Its share when CPUs are contended, from 1 to 10000. Others have 100.
        type: raw
      cpuset:
        description: The CPUs that it may run on, such as V(0-3,8).
        type: raw
      pids:
        description: The most processes and threads.
        type: raw
  autostart:
    description: Starts it when the host boots. Off for a new one, unless O(config) or C(default.conf) says so.
    type: bool
  start_order:
    description:
      - Lower starts first, at boot and within a task, with or without O(restart_policy). LXC's default is V(0).
    type: int
  start_delay:
    description: The pause between its start and that of the next container. A duration in whole seconds.
    type: raw
  restart_policy:
    description:
      - Has systemd restart the container. An outside C(lxc-stop -k) counts as a crash.
      - Once it has given up, O(state=started) fails and O(state=restarted) resets it.
    type: dict
    suboptions:
      name:
        description: V(on-failure) restarts after a crash, V(always) after a power-off too.
        type: str
        choices: [never, on-failure, always]
      retries:
        description: The restarts within O(restart_policy.window) after which it gives up, V(5) if not given.
        type: int
      window:
        description: A duration, V(10m) if not given.
        type: raw
      delay:
        description: The pause before each restart, V(1s) if not given.
        type: raw
  ports:
    description:
      - Ports of the host that lead to the container, each as quoted text in Docker's spelling,
        V("[ADDRESS:]HOST_PORT:PORT[/udp]"), with ranges. The list replaces, and V([]) removes all. It needs no restart.
      - A port is open to all who reach that address of the host, whatever the host's firewall says of its own ports.
        One that the host or another container has is refused.
    type: list
    elements: raw
    version_added: 0.2.0
  protected:
    description: Is stored on the host, and refuses O(state=absent) until it is set to false.
    type: bool
  on_change:
    description:
      - What to do when a change needs a restart. V(restart), if not given, restarts one container at a time and stops
        at the first that fails, which gets its old config back.
      - V(defer) returns RV(containers[].restart_required) on this and later runs, until the restart happens.
    type: str
    choices: [restart, defer]
  stop_timeout:
    description: How long a clean shutdown may take before the container is killed, V(60s) if not given.
    type: raw
  wait_for:
    description:
      - What to wait for. A start always waits until commands run inside.
      - The address is awaited before a bootstrap, the port and the command after it.
    type: dict
    suboptions:
      address:
        description: V(true) or V(ipv4), V(ipv6), or V(false). If not given, IPv4 is awaited only before a bootstrap.
        type: raw
      port:
        description: A TCP port that must listen inside.
        type: int
      command:
        description: A shell command that must succeed inside.
        type: str
      timeout:
        description: A duration, V(2m) if not given.
        type: raw
  bootstrap:
    description:
      - First-time set-up inside the container, as root. It runs until it has succeeded once, and then never again.
      - Its record is kept beside the config, so a clone or an image does not inherit it.
    type: dict
    suboptions:
      script:
        description: Run by C(/bin/sh) unless it has a C(#!) line. Its standard input is empty.
        type: str
      environment:
        description: Variables for the script.
        type: dict
      secret_environment:
        description: Variables that reach no output, record, log or process list. Each has at least 8 characters.
        type: dict
      password_hash:
        description: The crypt hash of root's password. As secret as O(bootstrap.secret_environment).
        type: str
      authorized_keys:
        description: SSH public keys to add for root, as text or a list.
        type: raw
      nameservers:
        description: DNS servers for the guest.
        type: list
        elements: str
      search_domains:
        description: DNS search domains for the guest.
        type: list
        elements: str
      timeout:
        description: A duration, V(30m) if not given.
        type: raw
      rerun:
        description:
          - V(never) if not given. V(when_changed) runs a changed bootstrap again; a secret's value does not count.
        type: str
        choices: [never, when_changed]
      existing:
        description: For a container that this module did not create. V(skip), with a warning, if not given.
        type: str
        choices: [skip, run]
  container_command:
    description:
      - A script to run inside on every run, by C(bash) where the guest has it. Its failure fails the task.
      - A stopped or frozen container is started for it and put back afterwards.
    type: str
  command_timeout:
    description: How long O(container_command) may take, V(30m) if not given.
    type: raw
  clone_name:
    description: A stopped copy of this container to make, unless it exists. This one is stopped while it is copied.
    type: str
  clone_snapshot:
    description: Makes that copy a snapshot.
    type: bool
  archive:
    description: Packs the config and the rootfs into a tarball on every run. A running container is frozen meanwhile.
    type: bool
  archive_path:
    description: The folder for the tarball, made if it is missing.
    type: path
  archive_compression:
    description: V(gzip) if not given. The names end in C(.tar.tgz), C(.tar.bz2) and C(.tar).
    type: str
    choices: [gzip, bzip2, none]
"""

EXAMPLES = r"""
- name: Run one container
  berth.containers.lxc_container_ext:
    name: web
    template: download
    template_options: {dist: debian, release: trixie, arch: amd64}
    wait_for: {address: true}

- name: Run several from profiles, and remove an old one
  berth.containers.lxc_container_ext:
    profile_definitions:
      debian: {template: download, template_options: {dist: debian, release: trixie, arch: amd64}}
      small: {limits: {memory: 256M, cpus: 0.5}, restart_policy: {name: on-failure, retries: 3}}
    network_profile_definitions:
      lan: {eth0: {type: veth, link: lxcbr0, flags: up}}
    profile: [debian, small]
    network_profile: lan
    containers:
      - name: web1
        network: {eth0: {ipv4: 10.0.3.20/24, gateway: 10.0.3.1}}
        bootstrap: {script: "set -e; apt-get update; apt-get install -y python3"}
      - {name: old, state: absent}

- name: Keep a stopped base, and run a snapshot of it with a folder of the host
  berth.containers.lxc_container_ext:
    containers:
      - {name: base, template: busybox, state: stopped}
      - name: worker
        clone_from: base
        snapshot: true
        mounts:
          /data: {source: /srv/worker, create: true}
"""

RETURN = r"""
containers:
  description: One entry for each container, in the order given.
  returned: unless the input was refused
  type: list
  elements: dict
  contains:
    name:
      description: Its name.
      type: str
    lxc_path:
      description: The folder that holds it.
      type: str
    state:
      description: V(running), V(stopped), V(frozen) or V(absent); V(unknown) if it could not be read.
      type: str
    changed:
      description: Whether it was changed.
      type: bool
    actions:
      description: What was done, in order.
      type: list
      elements: str
      sample: [created, configured, started, bootstrapped]
    init_pid:
      description: The process id of its init on the host, or V(-1).
      type: int
    interfaces:
      description: Its network interfaces.
      type: list
      elements: str
    ips:
      description: Its addresses, IPv4 first.
      type: list
      elements: str
    restart_required:
      description: Whether a change waits for a restart.
      type: bool
    bootstrap:
      description: C(rc), and the last 64 kB of C(stdout) and C(stderr). C(rc) is null if it did not run to its end.
      returned: when the bootstrap ran
      type: dict
    container_command:
      description: The same for O(container_command).
      returned: when the command ran
      type: dict
    archive:
      description: The path of the tarball.
      returned: when one was written
      type: str
    cloned:
      description: That O(clone_name) was made.
      returned: when it was
      type: bool
    rolled_back:
      description: That it did not come back with its new config, and has its old one again.
      returned: when that happened
      type: bool
    gave_up:
      description: That its restart policy has given up.
      returned: when that fails the task
      type: bool
    failed:
      description: That it failed.
      returned: on failure
      type: bool
    msg:
      description: Why.
      returned: on failure
      type: str
unlisted:
  description: The names of the other containers in the default folder and in those of the task. They are not touched.
  returned: with O(containers)
  type: list
  elements: str
  version_added: 0.2.0
user:
  description: The user on the host whose containers these are.
  returned: unless the input was refused
  type: str
lxc_container:
  description: The one entry of RV(containers).
  returned: with O(name)
  type: dict
"""

from typing import Any

from ..module_utils._host.adapter import Module, run_module
from ..module_utils._lxc.options.secrets import secrets_in
from ..module_utils._lxc.options.wanted import CONTAINER_OPTIONS
from ..module_utils._lxc.run import manage_containers

ARGUMENT_SPEC = {
    **CONTAINER_OPTIONS,
    "containers": {"type": "list", "elements": "dict"},
    "parallel": {"type": "int", "default": 8},
    "profile_definitions": {"type": "dict"},
    "network_profile_definitions": {"type": "dict"},
}


class DiscreetModule(Module):
    """AnsibleModule logs and returns its arguments, and its no_log cannot reach into free-form mappings."""

    def log(self, msg: str, log_args: dict[str, str] | None = None) -> None:
        super().log("Invoked")

    def exit_json(self, **result: Any) -> None:
        super().exit_json(**self._discreet(result))

    def fail_json(self, msg: str, **result: Any) -> None:
        super().fail_json(msg, **self._discreet(result))

    def _discreet(self, result: dict[str, Any]) -> dict[str, Any]:
        self.no_log_values.update(secrets_in(self.params))
        return {**result, "invocation": {}}


def main() -> None:
    one_of = [("name", "containers")]
    module = DiscreetModule(ARGUMENT_SPEC, mutually_exclusive=one_of, required_one_of=one_of, supports_check_mode=True)
    run_module(module, lambda: manage_containers(module.params, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
