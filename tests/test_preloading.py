import gc

import pytest

from da_core.support.preloading import preload


def test_garbage_is_collected_again_even_after_a_failed_import():
    with pytest.raises(ModuleNotFoundError):
        preload("json", "da_core.no_such_module")
    gc.unfreeze()
    assert gc.isenabled()
