"""What the measures of neighbours and of batches share."""
