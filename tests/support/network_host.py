"""A lab guest with LXC, firewalls to install, and a network namespace that stands in for the outside."""

import tarfile
from io import BytesIO

from lab.guest import Guest
from lab.images import image
from lab.recipes.firewalls import FIREWALLS
from lab.system import poll

from support.lxc_host import QUICK, SET_UP, LxcHost

HOST, OUTSIDE = "192.0.2.1", "192.0.2.2"
FROM_OUTSIDE = "ip netns exec outside"
# Each web server answers with the address that it sees. The outside has no route to the bridges, which would hide a
# lost NAT.
PAGE = r"""mkdir -p /srv/www/cgi-bin
printf '#!/bin/sh\nprintf "\\r\\n%%s %%s" "$(hostname)" "$REMOTE_ADDR"\n' > /srv/www/cgi-bin/who
chmod +x /srv/www/cgi-bin/who
"""
MAKE_OUTSIDE = f"""{PAGE}
ip netns add outside
ip link add uplink type veth peer name eth0 netns outside
ip address add {HOST}/24 dev uplink; ip link set uplink up
ip -n outside address add {OUTSIDE}/24 dev eth0; ip -n outside link set eth0 up; ip -n outside link set lo up
{FROM_OUTSIDE} busybox httpd -p 0.0.0.0:80 -h /srv/www </dev/null >/dev/null 2>&1
busybox httpd -p 0.0.0.0:9000 -h /srv/www </dev/null >/dev/null 2>&1
"""
SERVE = "httpd -p 0.0.0.0:80 -h /srv/www"
WEB = {**QUICK, "bootstrap": {"script": f"{PAGE}sed -i '2i {SERVE}' /etc/init.d/rcS\n{SERVE}"}}
DEAD_SOURCE = "echo 'deb [trusted=yes] file:/srv/gone ./' > /etc/apt/sources.list"
ASK = "timeout {seconds} wget -qO- http://{target}/cgi-bin/who"


class NetworkHost(LxcHost):
    """Unlike LxcHost, it has not been set up."""

    def __init__(self, guest):
        Guest.__init__(self, guest.name)
        self.sh(SET_UP)
        self.sh(MAKE_OUTSIDE)

    def offer_firewalls(self):
        """For a guest of another Debian 12 image."""
        packed = BytesIO()
        with tarfile.open(image(FIREWALLS) / "root.tar") as tree, tarfile.open(fileobj=packed, mode="w") as offer:
            for member in (each for each in tree if each.name.startswith("./srv/apt/") and each.isfile()):
                if member.size < 5_000_000:  # all but Docker, which it has
                    offer.addfile(member, tree.extractfile(member))
        self.sh("tar -C / -x", stdin=packed.getvalue())

    def install(self, *packages):
        apt = "DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Options::=--force-unsafe-io"
        names = " ".join(packages)
        if names and not self.succeeds(f"dpkg-query --status {names}"):
            self.sh(f"{apt} update; {apt} install --no-install-recommends {names}", timeout=1800)

    def set_up(self, **options):
        """Runs lxc_host_settings, after check mode has predicted it and before a second run has found nothing."""
        predicted = self.module("lxc_host_settings", options, check=True)
        result = self.module("lxc_host_settings", options)
        assert not result.get("failed"), result["msg"]
        assert result["actions"] == predicted["actions"], (result["actions"], predicted["actions"])
        assert self.module("lxc_host_settings", options)["actions"] == []
        return result

    def findings(self):
        return sorted(finding["code"] for finding in self.module("lxc_container_info")["host_findings"])

    def ask(self, client, target, seconds=3):
        """The server's name and the client's address as it saw it, or nothing. A client is a container or a place."""
        prefix = {"host": "", "outside": FROM_OUTSIDE}.get(client, f"lxc-attach -n {client} --")
        return self.run(f"{prefix} busybox {ASK.format(seconds=seconds, target=target)}").stdout.split()

    def reach(self, client, target):
        return poll(lambda: self.ask(client, target), f"{client} to reach {target}", 180)

    def address(self, name):
        return poll(lambda: self.run(f"lxc-info -iH -n {name}").stdout.split(), f"an address of {name}", 180)[0]

    def renew(self, *names):
        """Restarts containers by hand, so that each must ask for its address again."""
        for name in names:
            self.sh(f"lxc-stop -k -n {name}; lxc-start -n {name}")

    def reboot(self):
        super().reboot()
        self.sh(MAKE_OUTSIDE)
