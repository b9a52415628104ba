import pandas as pd
import pytest

import classwise as cw


def test_tables_with_one_index_in_two_orders_are_not_paired_by_position():
    old = pd.DataFrame({"label": list("aabb"), "pred": list("abbb")}, index=[5, 6, 7, 8])
    new = old.loc[[6, 5, 7, 8]]
    with pytest.raises(cw.InputError, match='id="index"'):
        cw.compare(cw.evaluate_table(old), cw.evaluate_table(new))
    change = cw.compare(*(cw.evaluate_table(each, id="index") for each in (old, new)))
    assert (change.fixed, change.broken) == (0, 0)
