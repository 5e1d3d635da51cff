"""Judging estimates and models by refitting and resampling them."""
