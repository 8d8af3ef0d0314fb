/* Integer, bit and predicate instructions, one lane at a time. */
#include "ptx/form.h"
#include "ptx/number.h"

typedef __int128 Wide;

enum {
  LOW_HALF,
  HIGH_HALF,
  WHOLE
};
enum {
  CLAMP,
  WRAP
};
enum {
  SHIFT_LEFT = 2
};

static Wide value_of(u64 bits, Type type) {
  return type.kind == SIGNED ? (Wide)sign_extend(bits, type.bits) : (Wide)extend(bits, type);
}
static u64 fit(const Form *form, Wide value) {
  return (u64)value & low_bits(form->type.bits);
}

static u64 fit_or_saturate(const Form *form, Wide value) {
  if (form->saturate && value != (i32)value) {
    value = value < 0 ? INT32_MIN : INT32_MAX;
  }
  return fit(form, value);
}

/* A subtraction sets the carry flag if it does not borrow. PTX's manual suggests the opposite, but
 * nvcc's 128-bit division, which reads that flag with addc, depends on this. */
static bool borrows_in(const Form *form, u64 carry) {
  return form->carry_in && !carry;
}

/* In addc and subc the third source, c, is the carry flag. Otherwise it is zero. */
LANE_FUNCTION(add) {
  return fit_or_saturate(form, value_of(a, form->type) + value_of(b, form->type) + c);
}
LANE_FUNCTION(subtract) {
  return fit_or_saturate(form,
                         value_of(a, form->type) - value_of(b, form->type) - borrows_in(form, c));
}

LANE_FUNCTION(multiply_add) {
  unsigned bits = form->type.bits;
  unsigned __int128 product =
      (unsigned __int128)value_of(a, form->type) * (unsigned __int128)value_of(b, form->type);
  if (form->mode == WHOLE) {
    return ((u64)product + c) & low_bits(2 * bits);
  }
  return fit(form, (Wide)(u64)(form->mode == HIGH_HALF ? product >> bits : product) + c + d);
}

LANE_FUNCTION(multiply_add_24) {
  Type narrow = {form->type.kind, 24};
  Wide product = value_of(a, narrow) * value_of(b, narrow);
  return fit(form, (form->mode == HIGH_HALF ? product >> 16 : product) + c);
}

LANE_FUNCTION(add_carry) {
  return ((Wide)fit(form, a) + fit(form, b) + c) >> form->type.bits != 0;
}
LANE_FUNCTION(subtract_carry) {
  return (Wide)fit(form, a) >= (Wide)fit(form, b) + borrows_in(form, c);
}
LANE_FUNCTION(multiply_carry) {
  return add_carry(form, multiply_add(form, a, b, 0, 0), c, d, 0);
}

LANE_FUNCTION(divide) {
  u64 x = extend(a, form->type), y = extend(b, form->type);
  if (y == 0) {
    return fit(form, -1); /* PTX leaves the result of a division by zero unspecified */
  }
  if (form->type.kind != SIGNED) {
    return x / y;
  }
  return fit(form, (i64)y == -1 ? -x : (u64)((i64)x / (i64)y));
}

LANE_FUNCTION(remainder_of) {
  return fit(form, a - divide(form, a, b, 0, 0) * b);
}
LANE_FUNCTION(negate) {
  return fit(form, -a);
}
LANE_FUNCTION(absolute) {
  return fit(form, value_of(a, form->type) < 0 ? -a : a);
}
LANE_FUNCTION(minimum) {
  return fit(form, value_of(a, form->type) < value_of(b, form->type) ? a : b);
}
LANE_FUNCTION(maximum) {
  return fit(form, value_of(a, form->type) > value_of(b, form->type) ? a : b);
}
LANE_FUNCTION(add_distance) {
  return fit(form, c + maximum(form, a, b, 0, 0) - minimum(form, a, b, 0, 0));
}
LANE_FUNCTION(move) {
  return fit(form, a);
}
LANE_FUNCTION(bit_and) {
  return fit(form, a & b);
}
LANE_FUNCTION(bit_or) {
  return fit(form, a | b);
}
LANE_FUNCTION(bit_xor) {
  return fit(form, a ^ b);
}
LANE_FUNCTION(bit_not) {
  return fit(form, ~a);
}
LANE_FUNCTION(logical_not) {
  return fit(form, a) == 0;
}
LANE_FUNCTION(shift_left) {
  return (u32)b >= 64 ? 0 : fit(form, a << (u32)b);
}
LANE_FUNCTION(shift_right) {
  return fit(form, value_of(a, form->type) >> smaller((u32)b, 64));
}
LANE_FUNCTION(select_by_predicate) {
  return fit(form, c & 1 ? a : b);
}
LANE_FUNCTION(select_by_sign) {
  return fit(form, (is_float(form->source_type) ? as_f32(c) >= 0 : (i32)c >= 0) ? a : b);
}
LANE_FUNCTION(count_ones) {
  return (u64)__builtin_popcountll(fit(form, a));
}

static unsigned bit_length(u64 value) {
  return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

LANE_FUNCTION(count_leading_zeros) {
  return form->type.bits - bit_length(fit(form, a));
}

LANE_FUNCTION(find_top_bit) {
  unsigned length = bit_length(fit(form, value_of(a, form->type) < 0 ? ~a : a));
  if (length == 0) {
    return UINT32_MAX;
  }
  return form->mode == 0 ? form->type.bits - length : length - 1;
}

LANE_FUNCTION(find_nth_bit) {
  i32 wanted = (i32)c;
  if (wanted == 0) {
    return a >> (b & 31) & 1 ? (u32)b : UINT32_MAX;
  }
  i32 step = wanted > 0 ? 1 : -1;
  for (u32 at = (u32)b; at < 32; at += (u32)step) {
    wanted -= a >> at & 1 ? step : 0;
    if (wanted == 0) {
      return at;
    }
  }
  return UINT32_MAX;
}

LANE_FUNCTION(reverse_bits) {
  a = __builtin_bswap64(a);
  a = (a & 0x0F0F0F0F0F0F0F0F) << 4 | (a >> 4 & 0x0F0F0F0F0F0F0F0F);
  a = (a & 0x3333333333333333) << 2 | (a >> 2 & 0x3333333333333333);
  a = (a & 0x5555555555555555) << 1 | (a >> 1 & 0x5555555555555555);
  return a >> (64 - form->type.bits);
}

LANE_FUNCTION(extract_field) {
  unsigned length = (unsigned)smaller((u8)c, 64);
  u64 field = shift_right(form, a, (u8)b, 0, 0) & low_bits(length);
  return length && form->type.kind == SIGNED ? fit(form, sign_extend(field, length)) : field;
}

LANE_FUNCTION(insert_field) {
  u64 mask = shift_left(form, low_bits((u8)d), (u8)c, 0, 0);
  return fit(form, (b & ~mask) | (shift_left(form, a, (u8)c, 0, 0) & mask));
}

static unsigned limited(const Form *form, u64 count) {
  return form->mode & WRAP ? count & 31 : (unsigned)smaller((u32)count, 32);
}

LANE_FUNCTION(bit_mask) {
  return (u32)(low_bits(limited(form, b)) << limited(form, a));
}
LANE_FUNCTION(extend_field) {
  return limited(form, b) ? (u32)extend(a, (Type){form->type.kind, (u8)limited(form, b)}) : 0;
}

LANE_FUNCTION(funnel_shift) {
  u64 both = b << 32 | (u32)a;
  return (u32)(form->mode & SHIFT_LEFT ? both << limited(form, c) >> 32 : both >> limited(form, c));
}

LANE_FUNCTION(permute) {
  static const u16 selectors[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  u64 both = b << 32 | (u32)a;
  u64 selector = form->mode < 0 ? c : selectors[form->mode][c & 3];
  u64 result = 0;
  for (int i = 0; i < 4; i++, selector >>= 4) {
    u64 byte = both >> (selector & 7) * 8 & 0xFF;
    result |= (selector & 8 ? (byte >> 7) * 0xFF : byte) << i * 8;
  }
  return result;
}

LANE_FUNCTION(look_up_bits) {
  u64 result = 0;
  for (int row = 0; row < 8; row++) {
    if (d >> row & 1) {
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    }
  }
  return (u32)result;
}

LANE_FUNCTION(dot_product) {
  u8 bits = form->mode < 0 ? 8 : 16;
  b >>= form->mode == HIGH_HALF ? 16 : 0;
  for (int i = 0; i < 32 / bits; i++) {
    c += extend(a >> i * bits, (Type){form->type.kind, bits}) *
         extend(b >> i * 8, (Type){form->source_type.kind, 8});
  }
  return (u32)c;
}

LANE_FUNCTION(pack) {
  unsigned bits = form->type.bits;
  u64 low = fit(form, a) | fit(form, b) << bits;
  return bits == 32 ? low : low | (fit(form, c) | fit(form, d) << bits) << 2 * bits;
}

const Form *pack_form(int element_bits) {
  static Form forms[3];
  Form *form = &forms[element_bits / 16];
  *form = (Form){.spelling = element_bits == 32 ? "pack.b32" : "pack",
                 .type = {BITS, (u8)element_bits},
                 .lane_function = pack};
  choose_warp_function(form);
  return form;
}

const Form *carry_out_form(const Form *form) {
  static Map carries;
  Form *carry = (Form *)map_get(&carries, NO_TEXT, (uintptr_t)form);
  if (carry) {
    return carry;
  }
  carry = zeroed(sizeof *carry);
  map_put(&carries, NO_TEXT, (uintptr_t)form, (uintptr_t)carry);
  *carry = *form;
  carry->lane_function = form->lane_function == add ? add_carry : multiply_carry;
  carry->lane_function = form->lane_function == subtract ? subtract_carry : carry->lane_function;
  return carry;
}

u64 atomic_result(Atomic operation, Type type, u64 old, u64 operand, u64 swapped) {
  old &= low_bits(type.bits);
  operand &= low_bits(type.bits);
  switch (operation) {
  case ATOMIC_ADD:
    if (type.kind == FLOAT && type.bits == 64) {
      return from_f64(as_f64(old) + as_f64(operand));
    }
    return is_float(type)
               ? float_bits(float_value(old, type) + float_value(operand, type), type, NEAREST)
               : old + operand;
  case ATOMIC_MIN:
    return value_of(old, type) < value_of(operand, type) ? old : operand;
  case ATOMIC_MAX:
    return value_of(old, type) > value_of(operand, type) ? old : operand;
  case ATOMIC_AND:
    return old & operand;
  case ATOMIC_OR:
    return old | operand;
  case ATOMIC_XOR:
    return old ^ operand;
  case ATOMIC_INC:
    return old >= operand ? 0 : old + 1;
  case ATOMIC_DEC:
    return old == 0 || old > operand ? operand : old - 1;
  case ATOMIC_EXCH:
    return operand;
  default:
    return old == operand ? swapped : old;
  }
}

typedef struct Operation {
  const char *opcode;
  LaneFunction *function;
  int sources;
  const char *modes;
} Operation;

static const Operation operations[] = {
    {"add", add, 2, ""},
    {"addc", add, 2, ""},
    {"sub", subtract, 2, ""},
    {"subc", subtract, 2, ""},
    {"mul", multiply_add, 2, "lo hi wide"},
    {"mad", multiply_add, 3, "lo hi wide"},
    {"madc", multiply_add, 3, "lo hi"},
    {"mul24", multiply_add_24, 2, "lo hi"},
    {"mad24", multiply_add_24, 3, "lo hi"},
    {"div", divide, 2, ""},
    {"rem", remainder_of, 2, ""},
    {"neg", negate, 1, ""},
    {"abs", absolute, 1, ""},
    {"min", minimum, 2, ""},
    {"max", maximum, 2, ""},
    {"sad", add_distance, 3, ""},
    {"mov", move, 1, ""},
    {"and", bit_and, 2, ""},
    {"or", bit_or, 2, ""},
    {"xor", bit_xor, 2, ""},
    {"not", bit_not, 1, ""},
    {"cnot", logical_not, 1, ""},
    {"shl", shift_left, 2, ""},
    {"shr", shift_right, 2, ""},
    {"shf", funnel_shift, 3, "clamp wrap"},
    {"selp", select_by_predicate, 3, ""},
    {"slct", select_by_sign, 3, ""},
    {"popc", count_ones, 1, ""},
    {"clz", count_leading_zeros, 1, ""},
    {"bfind", find_top_bit, 1, "shiftamt"},
    {"fns", find_nth_bit, 3, ""},
    {"brev", reverse_bits, 1, ""},
    {"bfe", extract_field, 3, ""},
    {"bfi", insert_field, 4, ""},
    {"bmsk", bit_mask, 2, "clamp wrap"},
    {"szext", extend_field, 2, "clamp wrap"},
    {"prmt", permute, 3, "f4e b4e rc8 ecl ecr rc16"},
    {"lop3", look_up_bits, 4, ""},
    {"dp4a", dot_product, 3, ""},
    {"dp2a", dot_product, 3, "lo hi"},
};

static void take_arithmetic_modifiers(Spelling *spelling, Form *form) {
  form->carry_in = position_in(spelling->opcode, "addc subc madc") >= 0;
  form->carry_out =
      (form->carry_in || position_in(spelling->opcode, "add sub mad") >= 0) && take(spelling, "cc");
  form->saturate = position_in(spelling->opcode, "add sub") >= 0 && take(spelling, "sat");
  if (form->carry_in || form->carry_out) {
    form->syntax = CARRY_SYNTAX;
  }
}

bool decode_integer(Spelling *spelling, Form *form) {
  for (const Operation *operation = operations; operation < operations + COUNT_OF(operations);
       operation++) {
    if (text_is(spelling->opcode, operation->opcode)) {
      form->lane_function = operation->function;
      form->sources = operation->sources;
      form->mode = take_one_of(spelling, operation->modes);
      form->syntax = operation->function == move ? MOVE_SYNTAX : PLAIN_SYNTAX;
      if (operation->function == funnel_shift && take_one_of(spelling, "r l") == 1) {
        form->mode |= SHIFT_LEFT;
      }
      take_arithmetic_modifiers(spelling, form);
      return form->type.kind != NO_KIND;
    }
  }
  return false;
}
