"""The pages of cross-validation, bias-variance and learning-curve results."""

from typing import Any

from scoretally.report.selection.bias_variance import bias_variance_page
from scoretally.report.selection.cross_validation import cross_validation_page
from scoretally.report.selection.learning_curve import learning_curve_page
from scoretally.report.selection.page import Page
from scoretally.selection.results import BiasVarianceStudy, CrossValidation, LearningCurve, Selection


def selection_page(result: Selection) -> Page:
    pages: dict[str, Any] = {
        CrossValidation.kind: cross_validation_page,
        BiasVarianceStudy.kind: bias_variance_page,
        LearningCurve.kind: learning_curve_page,
    }
    return pages[result.kind](result)
