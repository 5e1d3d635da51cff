"""The main job: screen the columns, compare models, explain the chosen one, report."""
