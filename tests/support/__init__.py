"""Helpers and sample data that several test directories share."""
