"""Attributes for all the symbols of a `with` block."""

from mxsample.symbol.scopes import AttrScope, current_attr_scope

current = current_attr_scope

__all__ = ["AttrScope", "current"]
