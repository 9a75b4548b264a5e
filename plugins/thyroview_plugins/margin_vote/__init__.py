"""The vote of patches along a nodule's margin, after Seo et al."""
