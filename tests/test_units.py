import pytest

from nbsim import NbsimError
from nbsim.units import describe


def test_describe_lists_quantities_for_unknown_one():
    with pytest.raises(NbsimError, match="no quantity called 'acceleration'.*'length', 'time'"):
        describe("acceleration", 9.8)
