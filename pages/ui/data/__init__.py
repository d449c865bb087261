"""The Data page's widgets."""
