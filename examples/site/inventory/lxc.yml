---
plugin: berth.containers.lxc
