"""What `calibration`, `openings`, `pieces` and `worth` share: logistic regressions of White's win, in Elo.

`rows` turns games into columns and counts, `fitting` fits a `Formula` to those, `noise` corrects the values
for error in the ratings, and `wording` turns them into sentences.
"""
