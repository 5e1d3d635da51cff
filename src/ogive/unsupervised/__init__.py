"""Structure without a target: components, clusters, imputation, recommenders and rules."""
