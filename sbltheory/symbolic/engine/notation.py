"""One formula, written as for NumPy, is computed and typeset: what is shown is what is proved."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.MatMult: operator.matmul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_GREEK = {"chi", "kappa", "mu", "omega", "tau", "theta", "Sigma"}
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


def compute(formula: str, names: Mapping[str, Any]) -> Any:
    """The value of a formula. ``X.H`` calls ``names["adjoint"]``."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return names[name]
            case ast.Attribute(operand, "H"):
                return names["adjoint"](value(operand))
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.BinOp(left, sign, right):
                return _OPERATORS[type(sign)](value(left), value(right))
            case ast.Call(function, [argument]):
                return value(function)(value(argument))
        raise ValueError(f"cannot compute {ast.unparse(node)}")

    return value(ast.parse(formula, mode="eval").body)


def to_text(formula: str) -> str:
    formula = re.sub(r" [@*] ", " ", formula)
    return formula.replace(".H", "^H").replace("**", "^")


def to_latex(formula: str) -> str:
    return _typeset(ast.parse(formula, mode="eval").body)


def _typeset(node: ast.expr, needed: int = _SUM) -> str:
    latex, binding = _unbracketed(node)
    return latex if binding >= needed else _fenced(latex)


def _fenced(latex: str, left: str = "(", right: str = ")") -> str:
    # Matplotlib shrinks stretchy delimiters around a small letter until they vanish.
    return rf"\left{left}{latex}\right{right}" if r"\frac" in latex else left + latex + right


def _unbracketed(node: ast.expr) -> tuple[str, int]:
    match node:
        case ast.Constant(constant):
            return str(constant), _ATOM
        case ast.Name(name):
            base, _, subscript = name.partition("_")
            if len(subscript) > 2:
                subscript = rf"\mathrm{{{subscript}}}"
            return "\\" * (base in _GREEK) + base + (subscript and f"_{{{subscript}}}"), _ATOM
        case ast.Attribute(operand, "H"):
            return _typeset(operand, _ATOM) + "^H", _POWER
        case ast.UnaryOp(ast.USub(), operand):
            return "-" + _typeset(operand, _PRODUCT), _SUM
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
            symbol = "+" if isinstance(sign, ast.Add) else "-"
            return f"{_typeset(left)} {symbol} {_typeset(right, _PRODUCT)}", _SUM
        case ast.BinOp(left, ast.Mult() | ast.MatMult(), right):
            return rf"{_typeset(left, _PRODUCT)}\,{_typeset(right, _PRODUCT)}", _PRODUCT
        case ast.BinOp(left, ast.Div(), right):
            return rf"\frac{{{_typeset(left)}}}{{{_typeset(right)}}}", _PRODUCT
        case ast.BinOp(left, ast.Pow(), right):
            return f"{_typeset(left, _ATOM)}^{{{_typeset(right)}}}", _POWER
        case ast.Call(ast.Name("inv"), [argument]):
            return _typeset(argument, _ATOM) + "^{-1}", _POWER
        case ast.Call(ast.Name("outer"), [argument]):
            return rf"{_typeset(argument, _ATOM)}\,{_typeset(argument, _ATOM)}^H", _PRODUCT
        case ast.Call(ast.Name("abs2"), [argument]):
            return _fenced(_typeset(argument), "|", "|") + "^2", _POWER
        case ast.Call(ast.Name(name), [argument]):
            return rf"\mathrm{{{name}}}" + _fenced(_typeset(argument)), _ATOM
    raise ValueError(f"cannot typeset {ast.unparse(node)}")
