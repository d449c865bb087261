"""The Train page's widgets."""
