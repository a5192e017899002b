"""The names and paths that the model and its hosts agree on."""

HOSTS = ("one", "two")
NAMES = ("a", "b", "c")
LXC_PATH = "/var/lib/lxc"

# The directories of a container that get markers. A marker is named DIRECTORY.NUMBER.marker.
DIRECTORIES = ("home", "db", "data", "cache", "disk")
# The directories that may become mounts, each with its keys. The host may mount a disk on rootfs/disk.
MOUNTS = {"db": {"snapshot": True}, "data": {}, "cache": {"backup": False}}

# Each host has a disk of its own on TANK, and both have the same disk on NAS.
TANK, NAS = "/mnt/tank", "/mnt/nas"
SOURCES = ("/srv/data", f"{TANK}/data")
DEST = f"{NAS}/backups"


def host_in(at):
    """A container is addressed as HOST/NAME."""
    return at.partition("/")[0]


def name_in(at):
    return at.partition("/")[2]


def within(markers, *directories):
    return {marker for marker in markers if marker.partition(".")[0] in directories}


def outside(markers, *directories):
    return set(markers) - within(markers, *directories)


def with_directory(markers, directory, other):
    """The markers, with those of one directory taken from another set."""
    return outside(markers, directory) | within(other, directory)


def markers_of(copies):
    """A backup or a snapshot has the markers of its `rootfs`, and of its `mounts`."""
    return {marker for copy in copies for marker in (*copy["rootfs"], *copy["mounts"])}


def directories_of(markers):
    return {marker.partition(".")[0] for marker in markers}
