"""Sections of the page scripts, in one package per page."""
