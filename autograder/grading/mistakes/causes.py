"""Says in plain words what the common exceptions of Python, NumPy and PyTorch mean."""

from __future__ import annotations

import re
from collections.abc import Mapping

from autograder.grading.checks import Mistake
from autograder.runner.child.calling import Outcome

_SHAPE = r"([(\[][\d, -]*[)\]])"
_NUMBER = r"'((?:int|float|bool)|numpy\.(?:u?int|float|bool|u?long)\w*)'"

# For each mistake, patterns of an exception with what they mean. The first that matches counts.
# They are tried on "Type: text", followed by the student's line on a line of its own.
CAUSES: Mapping[str, Mapping[str, str]] = {
    "array-as-condition": {
        r"truth value of an array with more than|Boolean value of Tensor with more than": (
            "A whole array stands where one truth value is needed. `if`, `and`, `or` and Python's own `max` "
            "do not work entry by entry."
        ),
    },
    "array-in-entry": {
        r"(?m): setting an array element with a sequence\.$": (
            "You store an array or a list where there is room for just one number."
        ),
    },
    "array-as-axis": {
        r"(?s)only integer scalar arrays can be converted.*\bnp\.a?(max|min)\(0\.?0?,": (
            "`np.max` and `np.min` look for one entry of one array, and do not compare two things. Their "
            "second argument is an axis."
        ),
    },
    "array-as-number": {
        r"only (integer scalar|length-1|0-dimensional) arrays can be converted|only one element tensors can"
        r"|'(list|tuple|numpy.ndarray)' object cannot be interpreted as an integer": (
            "An array or a list stands where Python needs a single number. `math`'s functions, `range` and "
            "the index of a plain list take only one."
        ),
    },
    "undefined-name": {
        r"^NameError: name '(\w+)' is not defined": "Nothing has given the name `{0}` a value.",
    },
    "unset-variable": {
        r"^UnboundLocalError: .*variable '(\w+)'": "`{0}` is read before any line has given it a value.",
    },
    "none-used": {
        r"^(Type|Attribute)Error: .*\bNoneType\b": (
            "A value that you use is None. It was never worked out, or comes from a call that returns "
            "nothing."
        ),
    },
    "not-in-module": {
        r"module 'numpy' has no attribute '(float|int|bool|object|complex|str)'": (
            "`np.{0}` has left NumPy: write plain `{0}`."
        ),
        r"^AttributeError: module '([\w.]+)' has no attribute '(\w+)'": "`{0}` has nothing called `{1}`.",
    },
    "unknown-attribute": {
        r"^AttributeError: '([\w.]+)' object has no attribute '(\w+)'": (
            "You ask a value of the type `{0}` for `{1}`, which it does not have."
        ),
    },
    "wrong-arguments": {
        r"([\w.]+)\(\) got an unexpected keyword argument '(\w+)'": "`{0}` takes no argument called `{1}`.",
        r"^TypeError: ([\w.]+)\(\) (missing|takes|got multiple values|received an invalid combination)": (
            "`{0}` is called with other arguments than it takes."
        ),
        r"^TypeError: Cannot interpret '(\d+)' as a data type": (
            "The number {0} stands where NumPy expects a type. A shape is one argument, in its own brackets."
        ),
    },
    "not-a-function": {
        r"^TypeError: '([\w.]+)' object is not callable": (
            "Round brackets follow a value of the type `{0}`, which is no function."
        ),
    },
    "not-called": {
        r"^TypeError: .*'(builtin_function_or_method|method|function|numpy\.ufunc|\S+FunctionDispatcher)'": (
            "A function itself stands where a value is needed. It gives one when called, with round brackets."
        ),
    },
    "number-as-array": {
        rf"{_NUMBER} (object is not (subscriptable|iterable)|object does not support item|has no len)"
        rf"|non-iterable (int|float|numpy)|invalid index to scalar variable|iteration over a 0-d": (
            "A single number is used as if it were an array or a list."
        ),
    },
    "list-as-array": {
        r"list indices must be integers or slices, not (tuple|list)|bad operand type .*: 'list'"
        r"|unsupported operand type.*'list'|can't multiply sequence by non-int": (
            "A plain list or tuple is used as if it were an array. It has one axis, and no arithmetic."
        ),
    },
    "shape-mismatch": {
        rf"broadcast together with shapes {_SHAPE} {_SHAPE}": (
            "NumPy lines shapes up from the right, and then {0} and {1} do not fit."
        ),
        rf"shapes {_SHAPE} and {_SHAPE} not aligned": (
            "A matrix product needs equal inner sizes, and those of {0} and {1} differ."
        ),
        r"shapes cannot be multiplied \((\w+) and (\w+)\)": (
            "A matrix product needs equal inner sizes, and those of {0} and {1} differ."
        ),
        r"mismatch in its core dimension.*size (\d+) is different from (\d+)": (
            "A matrix product needs equal inner sizes, and yours are {1} and {0}."
        ),
        rf"(?:input array from|value array of) shape {_SHAPE} .*shape {_SHAPE}": (
            "You store an array of shape {0} in a place of shape {1}."
        ),
        rf"output operand with shape {_SHAPE} doesn't match the broadcast shape {_SHAPE}": (
            "You store an array of shape {1} in a place of shape {0}."
        ),
        rf"cannot reshape array of size (\d+) into shape {_SHAPE}": (
            "An array of {0} entries cannot take the shape {1}."
        ),
        rf"shape '{_SHAPE}' is invalid for input of size (\d+)": (
            "A tensor of {1} entries cannot take the shape {0}."
        ),
        r"not be broadcast|must match the size of tensor|boolean index did not match"
        r"|all the input array|all input arrays must have the same shape|inhomogeneous shape": (
            "You combine arrays whose shapes do not fit together."
        ),
    },
    "axis-count": {
        r"axis (-?\d+) is out of bounds for array of dimension (\d+)": (
            "You ask for axis {0} of a {1}-dimensional array. Axes are counted from 0."
        ),
        r"array is (\d+)-dimensional, but (\d+) were indexed": (
            "You give {1} indices to a {0}-dimensional array."
        ),
        r"Dimension out of range|too many indices for tensor|axes don't match array|object too deep for"
        r"|of too small depth|more dimensions than subscripts|does not have enough dimensions": (
            "An array has another number of axes than the operation on it needs."
        ),
    },
    "empty-sequence": {
        r"(of|is) an empty sequence|iterable argument is empty|zero-size array to reduction": (
            "You look for the largest or smallest entry of something that is empty."
        ),
    },
    "index-out-of-range": {
        r"index (-?\d+) is out of bounds for (?:axis|dimension) (\d+) with size (\d+)": (
            "You use the index {0} on axis {1} of an array, which has only {2} entries along it."
        ),
        r"^IndexError: (list|tuple) (assignment )?index out of range": (
            "You ask a {0} for an entry beyond its end."
        ),
    },
    "not-an-integer": {
        r"arrays used as indices must be of integer|only integers, slices|slice indices must be integers"
        r"|indices must be integers or slices, not (numpy\.)?float|float\d*' object cannot be interpreted as"
        r"|Cannot cast array data from dtype\('float\d+'\) to dtype\('int": (
            "An index, a size or a thing to count has to be an integer, and yours is of another type. "
            "Even 2.0 is a float."
        ),
    },
    "missing-key": {r"^KeyError: (.{1,60})": "You look up {0} in a dictionary or table that lacks that key."},
    "unhashable": {
        r"unhashable type: '([\w.]+)'": "A `{0}` cannot be a dictionary's key or a set's member.",
    },
    "unpack-count": {
        r"(too many|not enough) values to unpack": "There are {0} values for the names that take them.",
    },
}
# The line that raises one of these is itself at fault. Any other may only follow from a line above.
AT_OWN_LINE = "undefined-name", "not-in-module"


def cause_of(outcome: Outcome) -> Mistake | None:
    """What an exception means, if it is a common one."""
    seen = "\n".join([f"{outcome.error}: {outcome.detail}", *outcome.frames[-1:]])
    for id, meanings in CAUSES.items():
        for pattern, text in meanings.items():
            if found := re.search(pattern, seen):
                hint = f" Did you mean `{outcome.near_name[:100]}`?" if outcome.near_name else ""
                return Mistake(id, text.format(*found.groups()) + hint)
    return None
