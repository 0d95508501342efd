"""Model families, their hyperparameters, and fitting with scikit-learn and XGBoost."""
