"""The measurements and plots that the lessons share."""

import numpy as np
import pytest

from autograder.lesson.plots import show_learning_curves
from autograder.lesson.training import History, accuracy


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([2, 1, 0, 0], 1), ([1, 2, 0, 0], 0), ([0, 0, 0, 0], 0.25), ([2, 2, 0, 0], 0.5), ([np.nan] * 4, 0)],
)
def test_a_tie_for_the_lead_counts_as_a_guess_among_the_tied(scores, expected):
    assert accuracy([scores], [0]) == expected


def test_the_learning_curves_start_at_the_first_loss_and_no_legend_covers_them(drawn):
    history = History(2, [2.3, 1.7, 1.5, 1.1], {"training": [0.1, 0.4, 0.5], "validation": [0.1, 0.3, 0.3]})
    show_learning_curves({"one": history, "other": history})
    (figure,) = drawn
    np.testing.assert_allclose(figure.axes[0].lines[0].get_xydata(), [[0, 2.3], [1, 2.0], [2, 1.3]])
    figure.draw_without_rendering()
    (legend,) = figure.legends
    assert [text.get_text() for text in legend.texts] == ["one", "other", "training", "validation"]
    assert not any(ax.get_legend() or legend.get_window_extent().overlaps(ax.bbox) for ax in figure.axes)
