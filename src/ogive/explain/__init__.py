"""What drives a model's predictions, found through the model protocol alone."""
