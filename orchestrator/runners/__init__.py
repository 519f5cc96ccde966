"""Test runners: finding one, running a check, and reading its cases."""
