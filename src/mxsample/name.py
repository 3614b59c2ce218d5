"""Automatic names for symbols."""

from mxsample.symbol.scopes import NameManager, Prefix, current_name_manager

current = current_name_manager

__all__ = ["NameManager", "Prefix", "current"]
