"""The Review page's widgets."""
