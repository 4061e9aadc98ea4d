//! Infers the result type of numeric arithmetic by Flink's rules.

use crate::flink::TypeKind::{self, *};
use crate::flink::types::MAX_DECIMAL_PRECISION;

/// The minimum scale that remains when a decimal's scale is reduced to fit the maximum precision.
const MIN_ADJUSTED_SCALE: u32 = 6;

/// Returns the decimal precision of an integer type.
fn get_integer_precision(kind: &TypeKind) -> Option<u32> {
    match kind {
        TinyInt => Some(3),
        SmallInt => Some(5),
        Int => Some(10),
        BigInt => Some(19),
        _ => None,
    }
}

fn as_decimal(kind: &TypeKind) -> Option<(u32, u32)> {
    match kind {
        Decimal(precision, scale) => Some((*precision, *scale)),
        integer => Some((get_integer_precision(integer)?, 0)),
    }
}

/// Returns `kind` if it is numeric.
pub(super) fn to_numeric_type(kind: &TypeKind) -> Option<TypeKind> {
    (matches!(kind, Float | Double) || as_decimal(kind).is_some()).then(|| kind.clone())
}

pub(super) fn select_wider_integer(left: &TypeKind, right: &TypeKind) -> Option<TypeKind> {
    let is_left_wider = get_integer_precision(left)? >= get_integer_precision(right)?;
    Some(if is_left_wider { left } else { right }.clone())
}

pub(super) fn infer_sum_type(kind: &TypeKind) -> Option<TypeKind> {
    match kind {
        Decimal(_, scale) => Some(Decimal(MAX_DECIMAL_PRECISION, *scale)),
        other => to_numeric_type(other),
    }
}

pub(super) fn infer_result_type(operator: &str, left: &TypeKind, right: &TypeKind) -> Option<TypeKind> {
    to_numeric_type(left).and(to_numeric_type(right))?;
    if operator == "%" {
        return select_wider_integer(left, right).map(|_| right.clone());
    }
    match (left, right) {
        // Flink's result type depends on the order of the operands.
        (Float, Double) | (Double, Float) => None,
        (Double, _) | (_, Double) | (Float, Decimal(..)) | (Decimal(..), Float) => Some(Double),
        (Float, _) | (_, Float) => Some(Float),
        (Decimal(..), _) | (_, Decimal(..)) => {
            Some(infer_decimal_type(operator, as_decimal(left)?, as_decimal(right)?))
        }
        _ => select_wider_integer(left, right),
    }
}

fn infer_decimal_type(
    operator: &str,
    (left_precision, left_scale): (u32, u32),
    (right_precision, right_scale): (u32, u32),
) -> TypeKind {
    let (integer_digit_count, scale) = match operator {
        "*" => (left_precision - left_scale + right_precision - right_scale + 1, left_scale + right_scale),
        "/" => (left_precision - left_scale + right_scale, MIN_ADJUSTED_SCALE.max(left_scale + right_precision + 1)),
        _ => ((left_precision - left_scale).max(right_precision - right_scale) + 1, left_scale.max(right_scale)),
    };
    if integer_digit_count + scale <= MAX_DECIMAL_PRECISION {
        return Decimal(integer_digit_count + scale, scale);
    }
    let available_scale = MAX_DECIMAL_PRECISION.saturating_sub(integer_digit_count);
    Decimal(MAX_DECIMAL_PRECISION, available_scale.max(scale.min(MIN_ADJUSTED_SCALE)))
}
