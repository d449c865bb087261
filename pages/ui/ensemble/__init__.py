"""The Ensemble page's widgets."""
