"""A lab guest with LXC, as the LXC tests use it."""

import json
import re

from lab.guest import Guest

DEBIAN = {"template": "download", "template_options": {"dist": "debian", "release": "bookworm", "arch": "amd64"}}
QUICK = {"template": "quick", "stop_timeout": 120}
# The findings of a privileged container from Debian's default.conf, which allows nesting.
PRIVILEGED = ["privileged", "privileged_nesting"]

# The busybox template, but with its 400 links made by one process and not by one each.
SET_UP = r"""
sed 's/xargs -n1 ln -s busybox/xargs perl -e '"'"'symlink "busybox", $_ for @ARGV'"'"'/' \
    /usr/share/lxc/templates/lxc-busybox > /usr/share/lxc/templates/lxc-quick
chmod +x /usr/share/lxc/templates/lxc-quick
cp /etc/lxc/default.conf /root/default.conf
# LXC 4 wants gpg even for an image that it has cached.
sed -i 's/^DOWNLOAD_VALIDATE=.*/DOWNLOAD_VALIDATE=false/' /usr/share/lxc/templates/lxc-download
"""
WIPE = r"""
for unit in /etc/systemd/system/berth-lxc-*; do
    [ ! -e "$unit" ] || { rm -f "$unit" /etc/systemd/system/*.wants/berth-lxc-*; reload=1; }
done
! rm /etc/lxc/berth-start-order /etc/systemd/system/lxc.service.d/berth-start-order.conf || reload=1
[ -z "$reload" ] || { systemctl daemon-reload; systemctl reset-failed; }
for monitor in $(pgrep -f '^(\[lxc monitor\]|lxc-start )'); do
    for init in $(pgrep -P $monitor); do kill -9 $init; done
done
for freezer in /sys/fs/cgroup/freezer/lxc.payload.*/freezer.state; do [ ! -e $freezer ] || echo THAWED > $freezer; done
while grep -q '/command$' /proc/net/unix; do sleep 0.1; done
rm -rf /var/lib/lxc/* /var/lib/lxc/.berth-* /var/lib/berth/isolated.json /srv/test
cp /root/default.conf /etc/lxc/default.conf
"""


class LxcHost(Guest):
    def __init__(self, guest):
        super().__init__(guest.name)
        self.sh(SET_UP)
        assert self.module("lxc_host_settings", {"subnet": "10.0.3.0/24"})["changed"]

    def wipe(self):
        self.run(WIPE)

    def attempt(self, *, check=False, prefix="", **options):
        return self.module("lxc_container_ext", options, check=check, prefix=prefix)

    def apply(self, **options):
        """Runs a task that must succeed. Gives the one container's entry, or the whole result for many."""
        result = self.attempt(**options)
        assert not result.get("failed"), json.dumps(result, indent=1)
        return result.get("lxc_container", result)

    def converge(self, **options):
        """As `apply`, after check mode has predicted it and before a second run has found nothing to do."""
        before = self.snapshot()
        predicted = self.apply(check=True, **options)
        assert self.snapshot() == before
        done = self.apply(**options)
        assert done["changed"]
        assert (predicted.get("actions"), predicted.get("state")) == (done.get("actions"), done.get("state"))
        assert not self.apply(**options)["changed"]
        return done

    def refused(self, pattern, **options):
        """The task fails with this message, and nothing has changed."""
        before = self.snapshot()
        result = self.attempt(**options)
        assert result.get("failed"), result
        assert re.search(pattern, result["msg"]), result["msg"]
        assert not result.get("changed")
        assert self.snapshot() == before
        return result

    def snapshot(self):
        return self.run(
            "ls /var/lib/lxc /etc/systemd/system; cat /var/lib/lxc/*/config /var/lib/lxc/*/berth.json;"
            "grep -h '/command$' /proc/net/unix | awk '$4 == \"00010000\" {print $7, $8}' | sort"
        ).stdout

    def info(self, name, **options):
        (found,) = self.module("lxc_container_info", {"name": name, **options})["containers"]
        return found

    def codes(self, name, **options):
        return [finding["code"] for finding in self.info(name, **options)["findings"]]

    def config(self, name):
        return self.read(f"/var/lib/lxc/{name}/config")

    def lines(self, name, key):
        """The values of a key's lines in a container's config."""
        return re.findall(rf"^{re.escape(key)} *= *(.*)$", self.config(name), re.MULTILINE)

    def inside(self, name, script):
        return self.sh(f"lxc-attach -n {name} --clear-env -- /bin/sh -es", stdin=script)

    def opens(self, name, *paths):
        """The paths that are character devices in the container, and that it may open."""
        test = "if [ -c $path ] && (true <> $path) 2>&-; then echo $path; fi"
        return self.inside(name, f"for path in {' '.join(paths)}; do {test}; done").split()

    def state(self, name):
        return self.run(f"lxc-info -sH -n {name}").stdout.strip()

    def pid(self, name):
        return int(self.run(f"lxc-info -pH -n {name}").stdout or 0)

    def give(self, *paths, uid=0, gid=0):
        """Gives trees that the host has written to a user of the unprivileged containers."""
        self.sh(f"chown -R {self.first_id + uid}:{self.first_id + gid} {' '.join(paths)}")

    @property
    def first_id(self):
        """The host's id for the root of the containers that share their ids."""
        return int(self.sh("awk -F: '$1 == \"root\" {print $2; exit}' /etc/subuid"))

    def monitor_cgroups(self):
        return self.sh("find /sys/fs/cgroup -maxdepth 2 -name 'lxc.monitor.*'").split()
