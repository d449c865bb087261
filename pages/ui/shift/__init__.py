"""The Shift page's widgets."""
