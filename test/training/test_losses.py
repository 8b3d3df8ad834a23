"""Each loss against values worked out by hand, by quadrature or by SciPy."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from confseg_ros.training import losses
from confseg_ros.training.stages import fine_tuning_loss
from confseg_ros.training.validation import class_ious, fit_temperature

# Three pixels with the softmax (1/2, 1/4, 1/4); the last is ignored.
LOGITS = torch.tensor([[2.0, 1.0, 1.0]] * 3).log()
LABELS = torch.tensor([0, 1, 255])


def logits_of(*alpha):
    """Invert Eq. 5."""
    return torch.tensor([[math.log(math.expm1(one - 1)) for one in alpha]], dtype=torch.float64)


def test_cross_entropy_is_the_mean_surprise_of_the_labelled_pixels():
    assert losses.cross_entropy(LOGITS, LABELS).item() == pytest.approx(1.5 * math.log(2))


def test_class_weights_make_it_a_weighted_mean():
    loss = losses.cross_entropy(LOGITS, LABELS, torch.tensor([1.0, 3.0, 9.0]))
    assert loss.item() == pytest.approx((math.log(2) + 3 * math.log(4)) / 4)


def test_a_class_with_a_quarter_of_the_pixels_weighs_twice_as_much():
    weights = losses.class_weights(torch.tensor([400.0, 100.0]))
    assert weights.tolist() == pytest.approx([5 / 6, 10 / 6])


@pytest.mark.parametrize("gamma", [1.5, 2.0])
def test_focal_loss_scales_by_how_much_probability_is_missing(gamma):
    expected = (0.5**gamma * math.log(2) + 0.75**gamma * math.log(4)) / 2
    assert losses.focal(LOGITS, LABELS, None, gamma=gamma).item() == pytest.approx(expected)


def test_before_annealing_the_evidential_loss_is_the_expected_squared_error():
    expected, _ = integrate.quad(lambda p: 2 * (1 - p) ** 2 * stats.beta.pdf(p, 4, 2.5), 0, 1)
    loss = losses.evidential(logits_of(4, 2.5), torch.tensor([0]), epoch=0)
    assert loss.item() == pytest.approx(expected)


@pytest.mark.parametrize(("epoch", "beta"), [(3, 0.3), (10, 1.0), (25, 1.0)])
def test_the_divergence_counts_only_wrong_evidence_and_anneals(epoch, beta):
    alpha, masked = [3.0, 7.0, 1.5], [3.0, 1.0, 1.5]
    dirichlet = stats.dirichlet(alpha)
    fit = ((dirichlet.mean() - [0, 1, 0]) ** 2).sum() + dirichlet.var().sum()
    divergence = -stats.dirichlet(masked).entropy() - math.log(2)  # Dir(1) has the density 2.
    loss = losses.evidential(logits_of(*alpha), torch.tensor([1]), epoch=epoch)
    assert loss.item() == pytest.approx(fit + beta * divergence)


def test_forgetting_is_the_summed_squared_distance():
    now, then = [torch.tensor([1.0, 2.0]), torch.ones(2, 2)], [torch.zeros(2), -torch.ones(2, 2)]
    assert losses.forgetting(now, then).item() == 1 + 4 + 4 * 4


def test_the_fine_tuning_objective_adds_its_three_terms():
    # Zero logits give alpha = 1 + ln 2 twice: a mean of 1/2 and a variance of 1 / (4 (S + 1)).
    evidential = 2 * (0.25 + 0.25 / (3 + 2 * math.log(2)))
    loss = fine_tuning_loss(torch.zeros(1, 2), torch.tensor([0]), 0, torch.tensor(1000.0))
    assert loss.item() == pytest.approx(math.log(2) + 0.5 * evidential + 0.1)


@given(st.lists(st.floats(-100, 100), min_size=3, max_size=3), st.sampled_from([0, 1, 2, 255]))
def test_every_loss_has_a_finite_gradient_and_none_from_an_ignored_pixel(values, label):
    logits, labels = torch.tensor([values], requires_grad=True), torch.tensor([label])
    loss = losses.focal(logits, labels, torch.ones(3), gamma=1.5)
    loss = loss + fine_tuning_loss(logits, labels, 10, torch.zeros(()))
    loss.backward()
    assert loss >= 0
    assert logits.grad.isfinite().all()
    assert label != 255 or not logits.grad.any()


def test_drawn_pixels_pair_each_label_with_its_upsampled_logit():
    logits = torch.randn(2, 1, 3, 5, generator=torch.Generator().manual_seed(0))
    positions = torch.arange(12 * 20).view(1, 12, 20).expand(2, -1, -1)
    drawn, labels = losses.sample_pixels(logits, positions, 500)
    whole = torch.nn.functional.interpolate(logits, (12, 20), mode="bilinear").flatten(1)
    torch.testing.assert_close(drawn[:, 0], whole.gather(1, labels))


@pytest.mark.parametrize(("true", "fitted"), [(2.0, 2.0), (0.7, 0.7), (0.1, 0.5), (9.0, 5.0)])
def test_temperature_scaling_finds_the_true_temperature_within_its_bounds(true, fitted):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 8, (40_000, 2))
    alpha = np.logaddexp(0, logits / true) + 1
    labels = rng.random(len(logits)) < alpha[:, 1] / alpha.sum(1)
    found = fit_temperature(torch.tensor(logits).float(), torch.tensor(labels).long(), 5.0)
    assert found == pytest.approx(fitted, rel=0.08)


def test_validation_iou():
    ious = class_ious(torch.eye(3)[[0, 0, 1, 1]], torch.tensor([0, 1, 1, 1]))
    assert ious == pytest.approx([1 / 2, 2 / 3, math.nan], nan_ok=True)
