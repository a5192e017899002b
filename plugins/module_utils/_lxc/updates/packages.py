"""Upgrades the packages of a container with its own package manager. The container needs only a shell for that."""

from __future__ import annotations

from typing import NamedTuple

from ..apply.inside import NoExitStatus, attach_command, prepare, run_script, wait_for_earlier_script
from ..errors import ContainerError
from ..location import Location

LOG = "/var/log/berth-update.log"  # in the container
_APT = "apt-get -q -o DPkg::Lock::Timeout=600"
_KEEP_CONFIGS = ("--force-confdef", "--force-confold")
_APT_UPGRADE = f"{_APT} -y {' '.join(f'-o Dpkg::Options::={each}' for each in _KEEP_CONFIGS)}"
_RPM_LIST = "rpm -qa --qf '%{NAME} %{VERSION}-%{RELEASE}\\n'"


class Manager(NamedTuple):
    """Shell text for each job. No upgrade asks a question or replaces an edited config file."""

    refresh: str  # fails if a repository cannot be read
    is_current: str
    upgrade: str
    installed: str  # prints a line for each package, which begins with its name and changes with its version


MANAGERS = {
    "apt-get": Manager(
        refresh=f"{_APT} -o APT::Update::Error-Mode=any update",
        is_current=f'plan=$({_APT} -s --with-new-pkgs upgrade) && ! echo "$plan" | grep -qE "^(Inst|Conf) "',
        # The first two commands finish what an interrupted upgrade has left.
        upgrade=f"""export DEBIAN_FRONTEND=noninteractive UCF_FORCE_CONFFOLD=1
[ -z "$(ls /var/lib/dpkg/updates)" ] || dpkg {" ".join(_KEEP_CONFIGS)} --configure -a || true
{_APT_UPGRADE} --fix-broken --no-remove install && {_APT_UPGRADE} --with-new-pkgs upgrade""",
        installed="dpkg-query --show",
    ),
    "dnf": Manager("dnf -y --refresh makecache", "dnf -q check-update", "dnf -y upgrade", _RPM_LIST),
    "apk": Manager(
        "apk update", 'plan=$(apk upgrade --simulate) && ! echo "$plan" | grep -q "^("', "apk upgrade", "apk info -v"
    ),
}
# With its output in a file, the package manager runs to its end even if this run is killed.
_UPGRADE = f"""\
before=$({{installed}})
mkdir -p /var/log
({{upgrade}}) > {LOG} 2>&1 || {{{{ status=$?; tail -n 12 {LOG} >&2; exit $status; }}}}
{{{{ echo "$before"; echo "$before"; {{installed}}; }}}} | sort | uniq -u
"""


def find_manager(location: Location) -> Manager | None:
    script = f"for name in {' '.join(MANAGERS)}; do ! command -v $name >/dev/null || {{ echo $name; break; }}; done"
    return MANAGERS.get(prepare(location, script, running=True, purpose="look for the package manager").strip())


def wait_for_earlier_upgrade(location: Location, timeout: float) -> None:
    if not wait_for_earlier_script(_attach(location), timeout):
        raise ContainerError("the upgrade of an earlier run is still running inside; wait for it, or end that process")


def is_current(manager: Manager, location: Location, timeout: float) -> bool:
    """Refreshes the package lists, and says whether there is nothing to upgrade."""
    script = f"{manager.refresh} >/dev/null || exit\nif ({manager.is_current}) >/dev/null 2>&1; then echo current; fi"
    return _run("the refresh of the package lists", script, location, timeout).strip() == "current"


def upgrade(manager: Manager, location: Location, timeout: float) -> list[str]:
    """Returns the packages that were upgraded or added."""
    script = _UPGRADE.format(installed=manager.installed, upgrade=manager.upgrade)
    return [line.split()[0] for line in _run("the upgrade", script, location, timeout).splitlines() if line.strip()]


def _attach(location: Location) -> list[str]:
    return attach_command(location, "berth-update")


def _run(what: str, script: str, location: Location, timeout: float) -> str:
    try:
        done = run_script(_attach(location), script, timeout=timeout)
    except NoExitStatus as error:
        raise ContainerError(f"{what} {error}") from None
    if done.rc:
        raise ContainerError(f"{what} exited with status {done.rc}: {done.stderr.strip()[-1000:]}")
    return done.stdout
