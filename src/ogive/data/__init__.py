"""From a file or a frame to arrays: reading, column types, formulas, designs and folds."""
