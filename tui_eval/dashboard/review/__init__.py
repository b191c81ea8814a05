"""Reviewing cases one after another, with the evidence in view."""
