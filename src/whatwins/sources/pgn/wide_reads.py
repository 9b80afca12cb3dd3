"""Compiled reads of many bytes at once, which Numba lacks. LLVM fits them to the machine's vectors.

Each takes a contiguous uint8 array and an index that is not negative, and heeds NUMBA_BOUNDSCHECK.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
BLOCK = 64

_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_VECTOR = ir.VectorType(_BYTE, LANES)
_NUMBER = types.int64

_instruction: Callable[[Callable[..., Any]], Any] = intrinsic


def _pointer(context: Any, builder: Any, array_type: Any, place: Any, to: Any) -> Any:
    array, at = place[:2]
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        width = to.count if isinstance(to, ir.VectorType) else to.width // 8
        for index in (at, builder.add(at, _WORD(width - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [at]), to.as_pointer())


def _load(context: Any, builder: Any, signature: Any, arguments: Any, what: Any) -> Any:
    return builder.load(_pointer(context, builder, signature.args[0], arguments, what), align=1)


def _reading(what: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(_load(context, builder, signature, arguments, what), _WORD)

    return _instruction(lambda typing, text, at: (_NUMBER(text, _NUMBER), build))


def _comparing(operator: str, width: int) -> Any:
    vector = ir.VectorType(_BYTE, width)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(vector(None), builder.trunc(arguments[2], _BYTE), _WORD(0))
        repeated = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), width)(None))
        matches = builder.icmp_unsigned(
            operator, _load(context, builder, signature, arguments, vector), repeated
        )
        return builder.zext(builder.bitcast(matches, ir.IntType(width)), _WORD)

    return _instruction(lambda typing, text, at, byte: (_NUMBER(text, _NUMBER, _NUMBER), build))


def _on_bits(emit: Callable[[Any, Any], Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, arguments[0])

    return _instruction(lambda typing, bits: (_NUMBER(_NUMBER), build))


# (text, at): one byte, or eight with the first lowest.
byte_at, word_at = _reading(_BYTE), _reading(_WORD)
# (text, at, byte): bit k says how `text[at + k]` compares with the byte, for k below LANES or BLOCK.
lanes_equal, lanes_below = _comparing("==", LANES), _comparing("<", LANES)
block_equal, block_below = _comparing("==", BLOCK), _comparing("<", BLOCK)
# (bits): the lowest that is set, and at most LANES or BLOCK; or how many are set.
first_lane = _on_bits(
    lambda builder, bits: builder.cttz(builder.or_(bits, _WORD(1 << LANES)), cgutils.true_bit)
)
first_bit = _on_bits(lambda builder, bits: builder.cttz(bits, cgutils.false_bit))
count_bits = _on_bits(lambda builder, bits: builder.ctpop(bits))


@_instruction
def copy_lanes(typing: Any, text: Any, at: Any, target: Any, to: Any) -> Any:
    """Copy LANES bytes from `text[at:]` to `target[to:]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = _pointer(context, builder, signature.args[2], arguments[2:], _VECTOR)
        builder.store(_load(context, builder, signature, arguments, _VECTOR), place, align=1)

    return types.void(text, _NUMBER, target, _NUMBER), build


@_instruction
def put_byte(typing: Any, target: Any, at: Any, byte: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = _pointer(context, builder, signature.args[0], arguments, _BYTE)
        builder.store(builder.trunc(arguments[2], _BYTE), place)

    return types.void(target, _NUMBER, _NUMBER), build
