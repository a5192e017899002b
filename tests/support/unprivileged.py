"""What the tests look at in an unprivileged container."""

# As the templates of lxc-templates do.
REFUSING_TEMPLATE = """#!/bin/sh
for word; do
    [ "$word" != --mapped-uid ] || { echo "This template can't be used for unprivileged containers." >&2; exit 1; }
done
/usr/share/lxc/templates/lxc-quick "$@" || exit
for word; do case $word in --rootfs=*) install -o 33 -g 34 -m 4750 /dev/null "${word#*=}/owned" ;; esac; done
"""


def root_on_host(guest, name, lxc_path="/var/lib/lxc"):
    """The host's id for the root of a running container, as the kernel has it."""
    return int(guest.sh(f"pid=$(lxc-info -pH -P {lxc_path} -n {name}); stat -c %u /proc/${{pid:?}}/"))


def assert_works_unprivileged(guest, name, *, pings):
    """Of a Debian container: systemd is running, and an ordinary user can ping that name or address."""
    attach = f"lxc-attach -n {name} --clear-env -v PATH=/usr/sbin:/usr/bin --"
    assert root_on_host(guest, name) >= 100000
    guest.wait_for(f"{attach} systemctl is-system-running --wait | grep -qE 'running|degraded'", 600)
    assert guest.sh(f"{attach} systemctl --failed --no-legend --plain") == ""
    assert guest.sh(f"{attach} systemctl is-system-running") == "running"
    assert "cap_net_raw" in guest.sh(f"{attach} getcap /usr/bin/ping")
    assert " 1 received" in guest.sh(f"{attach} setpriv --reuid 1000 --regid 1000 --clear-groups ping -c1 -W30 {pings}")
