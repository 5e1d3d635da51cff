"""Classifiers that model the joint distribution of the class and the predictors."""
