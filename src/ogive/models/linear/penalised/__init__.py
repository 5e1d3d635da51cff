"""The lasso, ridge regression and the elastic net, along a whole path of penalties."""
