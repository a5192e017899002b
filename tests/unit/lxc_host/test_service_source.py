"""The sources that the network service is packed from."""

import pytest
from ansible_collections.berth.containers.plugins.module_utils._host.errors import BerthError
from ansible_collections.berth.containers.plugins.module_utils._lxc.network_service import install


def test_a_loader_without_sources_is_an_error(monkeypatch):
    monkeypatch.setattr(install.pkgutil, "get_data", lambda _package, _name: None)
    with pytest.raises(BerthError, match=r"no source for service\.py.*Mitogen"):
        install._with_imports(install.service.__name__, {})
