"""The right-hand panel: a card for each nodule and proposal."""
