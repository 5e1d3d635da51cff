"""The perceptron, and the PAC bounds that go with it."""
