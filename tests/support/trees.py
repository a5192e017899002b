"""A tree with every attribute that a copy can lose, and a listing that shows them all."""

import re

PLANT = r"""
import os, struct, sys
root, first = sys.argv[1].encode(), int(sys.argv[2])
os.mkdir(root + b"/tree"); os.chdir(root + b"/tree")
def acl(user):
    rows = [(1, 7, -1), (2, 5, first + user), (4, 5, -1), (16, 5, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *row) for row in rows)
odd = [b"caf\xe9", "sn\u00f6".encode(), b"line\nbreak", b"-dash", b" a b ", b"*[?]", b"back\\slash", b"x" * 255]
for name in [b"owned", b"setuid", b"acl", b"xattr", b"capable", b"linked", *odd]:
    with open(name, "wb") as file:
        file.write(name)
os.mkdir("inherits"); open("inherits/older", "w").close()
os.link("linked", "inherits/link"); os.symlink("/etc/shadow", "outside"); os.symlink("../none", "dangling")
os.mkfifo("fifo")
with open("sparse", "wb") as file:
    file.seek(32 << 20); file.write(b"end")
try:
    os.mknod("device", 0o20600, os.makedev(1, 3))
except PermissionError:  # only a VM can
    pass
for folder, folders, files in os.walk(b"."):
    for name in [b".", *files]:
        os.chown(folder + b"/" + name, first, first, follow_symlinks=False)
os.chown("owned", first + 1234, first + 33); os.chmod("setuid", 0o6751)
os.setxattr("acl", "system.posix_acl_access", acl(33))
os.setxattr("inherits", "system.posix_acl_default", acl(1234))
os.setxattr("xattr", "user.note", b"\0binary\n")
capability = struct.pack("<5I", 0x03000001 if first else 0x02000001, 1 << 13, 0, 0, 0)
os.setxattr("capable", "security.capability", capability + (struct.pack("<I", first) if first else b""))
os.utime("owned", ns=(0, 1234567890123456789))
"""
LIST = r"""
import hashlib, os, stat, sys
os.chdir(sys.argv[1] + "/tree")
on_xfs = os.popen("stat -f -c %T .").read().strip() == "xfs"
inodes = {}
for path in sorted(folder + b"/" + name for folder, folders, files in os.walk(b".") for name in folders + files):
    s = os.lstat(path)
    plain = stat.S_ISREG(s.st_mode)
    content = hashlib.md5(open(path, "rb").read()).hexdigest() if plain else os.path.islink(path) and os.readlink(path)
    names = sorted(name for name in os.listxattr(path, follow_symlinks=False) if ".overlay." not in name)
    names = [name for name in names if not (on_xfs and name.startswith("trusted.SGI_ACL_"))]  # the ACLs once more
    attributes = [(name, os.getxattr(path, name).hex()) for name in names]
    same = plain and inodes.setdefault(s.st_ino, path)
    holes = plain and s.st_blocks * 512 + (1 << 20) < s.st_size
    print(path, oct(s.st_mode), s.st_uid, s.st_gid, s.st_rdev, s.st_mtime_ns, content, same, holes, attributes)
"""


def plant(host, name, folder="/var/lib/lxc"):
    """Plants the tree in a running container, with the ids of its map. Returns the listing."""
    root = root_of(host, name, folder)
    if host.sh(f"stat -f -c %T {root}/") == "overlayfs":  # only ids that the container has can write to it
        pid = root.split("/")[2]
        enter = f"nsenter --target {pid} --user" if first_id(host, name, folder) else ""
        host.sh(f"{enter} python3 - {root} 0", stdin=PLANT)
    else:
        host.sh(f"python3 - {root} $(stat -c %u {root}/bin/)", stdin=PLANT)
    found = listing(host, name, folder)
    assert all(word in found for word in ("posix_acl_access", "posix_acl_default", "capability", "user.note", "True"))
    return found


def listing(host, name, folder="/var/lib/lxc"):
    return listing_at(host, root_of(host, name, folder))


def listing_at(host, root):
    return host.sh(f"python3 - {root}", stdin=LIST)


def root_of(host, name, folder="/var/lib/lxc"):
    """Where the host sees a running container's files, on any storage."""
    return f"/proc/{host.sh(f'lxc-info -pH -P {folder} -n {name}')}/root"


def first_id(host, name="a", folder="/var/lib/lxc"):
    """The host's id for the root of a running container."""
    return int(host.sh(f"ps -o uid= $(lxc-info -pH -P {folder} -n {name})"))


def as_planted(host, first):
    """The listing, without times, of a tree that is planted with these ids in the first place."""
    host.sh(f"mkdir /srv/test/expected; python3 - /srv/test/expected {first}", stdin=PLANT)
    found = listing_at(host, "/srv/test/expected")
    host.sh("rm -r /srv/test/expected")
    return without_times(found)


def without_times(text):
    return re.sub(r" \d{19} ", " ", text)
