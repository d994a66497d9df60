from importlib.util import find_spec

import pytest


@pytest.mark.skipif(find_spec("databricks") is not None, reason="the extra is installed")
def test_without_its_driver_it_names_the_extra(team):
    team.set("sources.warehouse", url="databricks://127.0.0.1?http_path=/sql/1.0/warehouses/1")
    assert 'install Duebell with the extra "[databricks]"' in team.run().detail
