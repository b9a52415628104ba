import pytest

pytest.register_assert_rewrite("engines.contract", "engines.made_up")
