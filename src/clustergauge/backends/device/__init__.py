"""Rows on a device, through the array API."""
