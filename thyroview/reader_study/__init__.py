"""Blinded reader studies: readers answer each case unaided, then again with a model's help."""
