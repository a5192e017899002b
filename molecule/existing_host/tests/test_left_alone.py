def test_the_bridge_set_up_and_the_old_config_are_as_they_were(host):
    assert host.run("sha256sum --check /root/sums").rc == 0
    assert host.file("/run/lxc/dnsmasq.pid").content == host.file("/root/dnsmasq").content


def test_the_old_container_ran_on_and_reaches_the_new_one(host):
    assert host.check_output("lxc-info -pH -n old") == host.check_output("cat /root/init")
    assert host.run("lxc-attach -n old -- ping -c1 -W10 $(lxc-info -iH -n new)").rc == 0


def test_only_the_new_container_was_bootstrapped(host):
    assert host.file("/var/lib/lxc/new/rootfs/bootstrapped").exists
    assert not host.file("/var/lib/lxc/old/rootfs/bootstrapped").exists
