"""Feature importances, partial dependence and SHAP values."""
