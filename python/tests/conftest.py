import pytest
from bank import RESOURCES, Bank

import xatm


@pytest.fixture
def bank(tmp_path):
    bank = Bank(tmp_path)
    yield bank
    bank.close()


@pytest.fixture
def tm(bank):
    with xatm.Manager(bank.config) as manager:
        yield manager


@pytest.fixture(params=RESOURCES)
def resource(request):
    return request.param


@pytest.fixture
def tx(tm):
    transaction = tm.begin()
    yield transaction
    transaction.rollback()
