"""What `calibration`, `openings`, `pieces` and `worth` share: logistic regressions of White's win, in Elo.

`rows` turns games into columns of small integers, `counting` reduces those to counts, `fitting` fits
a `Model` to the counts, and `effects` and `wording` turn fits into tables and sentences.
"""
