"""Where error comes from: `og.learning_curve` and `og.bias_variance`."""
