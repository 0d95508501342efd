"""Charts of feature importance, partial dependence and SHAP values."""
