"""The steps that are no tasks: what happens to a host by hand or by accident."""

from .layout import LXC_PATH, name_in
from .site import Site


class Accidents(Site):
    def crash(self, at):
        self.host_of(at).kill(name_in(at))
        self.check(at, restated=True)

    def lose(self, at):
        """The container is gone with all its data, as on a host that was wiped."""
        self.crash(at)
        for point in self.disks_of(at):
            if point.startswith(LXC_PATH):
                self.host_of(at).detach(point)
        sources = [source for source in self.found[at]["mounts"].values() if self.users(at, source) == {at}]
        existing = [source for source in sources if self.has_source(at, source)]
        self.host_of(at).delete([f"{LXC_PATH}/{name_in(at)}", *existing])
        self.look()

    def tidy(self, host):
        """Deletes the sources that no container mounts."""
        paths = [path for path in self.views[host]["sources"] if not self.users(host, path)]
        self.hosts[host].delete(paths)
        self.look()

    def unplug(self, host, point):
        self.hosts[host].unplug(point)
        self.check()

    def plug(self, host, point):
        self.hosts[host].plug(point)
        self.check()

    def attach(self, at, path):
        """Gives the rootfs, or rootfs/disk, a disk of its own."""
        self.crash(at)
        self.host_of(at).attach(f"{LXC_PATH}/{name_in(at)}/{path}")
        self.check()

    def detach(self, host, point):
        at = f"{host}/{point[len(LXC_PATH) :].split('/')[1]}"
        if at in self.found:
            self.crash(at)
        self.hosts[host].detach(point)
        self.look()

    def damage(self, backup, how="cut short"):
        backup = list(self.backups.values())[backup]
        next(iter(self.hosts.values())).damage(backup.path, how)
        backup.damaged = True
        self.look()

    def wait(self, seconds):
        self.true_time += seconds

    def set_clock(self, error):
        self.clock_error, self.clock_was_wrong = error, True
