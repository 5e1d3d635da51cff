"""What a table holds: each column, the links between columns, and rescalings."""
