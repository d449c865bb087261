import numpy as np

from da_core import make_method


def test_the_linear_map_undoes_a_stretch_and_a_shift():
    """A symmetric positive map is itself the optimal transport."""
    rows = np.random.default_rng(0).normal(size=(200, 3))
    stretched = rows @ np.array([[2, 0.5, 0], [0.5, 1, 0], [0, 0, 0.3]]) + 4
    moved = make_method("linear-transport", shrinkage=1e-4)._align([rows], [], stretched).sources[0]
    np.testing.assert_allclose(moved, stretched, atol=1e-2)


def test_entropic_transport_equals_plain_sinkhorn_and_the_class_term_parts_classes():
    random, labels = np.random.default_rng(0), np.arange(40) % 2
    rows, target = random.normal(size=(2, 40, 3)) + labels[:, None]
    costs = ((rows[:, None] - target) ** 2).sum(axis=2)
    plan = np.exp(-costs / costs.mean() / 0.1)
    for _ in range(500):
        plan /= plan.sum(axis=0)
        plan /= plan.sum(axis=1, keepdims=True)
    plain, parted = (
        make_method("entropic-transport", smoothing=0.1, class_weight=weight)._move(
            rows, labels, target
        )
        for weight in (0, 0.1)
    )
    np.testing.assert_allclose(plain, plan @ target, atol=1e-3)
    gaps = [
        np.linalg.norm(x[labels == 0].mean(0) - x[labels == 1].mean(0)) for x in (plain, parted)
    ]
    assert gaps[1] > gaps[0]
