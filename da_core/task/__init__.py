"""What methods receive: rows, folds and preprocessing, with the hidden labels kept apart."""
