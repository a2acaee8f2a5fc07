"""One server for each file of these tests."""

import pytest

from harness.lake import Lake
from harness.server import Server
from harness.tarn import Tarn


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    tarn = Tarn(Lake(tmp_path_factory.mktemp("served") / "lake"))
    tarn.sql("""
        CREATE NAMESPACE shop; CREATE NAMESPACE hidden; CREATE TABLE hidden.pay (n INT);
        CREATE TABLE shop.orders (id BIGINT NOT NULL, total DECIMAL(10, 2) COMMENT 'In euros',
            tags STRING[], buyer STRUCT(name STRING), placed TIMESTAMPTZ);
        CREATE VIEW shop.big AS SELECT id FROM shop.orders WHERE total > 100""")
    with Server(tarn) as served:
        served.add_user("ana", "SELECT ON shop.*")
        yield served


@pytest.fixture
def con(server):
    """With an empty table `t`."""
    with server.connect() as connection:
        connection.execute("CREATE OR REPLACE TABLE t (id INT NOT NULL, s STRING)")
        yield connection
