"""The Export page's widgets."""
