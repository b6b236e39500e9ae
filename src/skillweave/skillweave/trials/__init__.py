"""Trials: policies in turn on the same placements, judged by one who is not told which ran."""
