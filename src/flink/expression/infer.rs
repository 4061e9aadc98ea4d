//! Infers an expression's type. `None` means that only Flink's planner can infer the type.

use super::arithmetic;
use super::functions::{self, ReturnType};
use super::tree::{Kind, Node, Scope};
use crate::flink::{DataType, MAX_LENGTH, TypeKind};

/// The result of type inference for one node.
#[derive(Clone)]
enum InferredType {
    Typed(DataType),
    Interval { nullable: bool },
    Null,
    Unknown,
}

impl InferredType {
    fn data_type(&self) -> Option<&DataType> {
        match self {
            Self::Typed(data_type) => Some(data_type),
            _ => None,
        }
    }

    fn kind(&self) -> Option<&TypeKind> {
        self.data_type().map(|data_type| &data_type.kind)
    }

    fn is_nullable(&self) -> bool {
        match self {
            Self::Typed(DataType { nullable, .. }) | Self::Interval { nullable } => *nullable,
            Self::Null | Self::Unknown => true,
        }
    }
}

pub(super) fn infer_storable_type(node: &Node, scope: &Scope) -> Option<DataType> {
    let value = infer_value(node, scope);
    let is_empty = matches!(value.kind()?, TypeKind::Char(0) | TypeKind::Binary(0));
    value.data_type().filter(|_| !is_empty).cloned()
}

fn infer_value(node: &Node, scope: &Scope) -> InferredType {
    let mut operands = Vec::with_capacity(node.operands.len());
    for operand in &node.operands {
        operands.push(infer_value(operand, scope));
    }
    let nullable = operands.iter().any(InferredType::is_nullable);
    match (&node.kind, &operands[..]) {
        (Kind::Null, _) => InferredType::Null,
        (Kind::Interval, _) => InferredType::Interval { nullable },
        (Kind::Operator("*"), [InferredType::Interval { .. }, InferredType::Typed(_)])
        | (Kind::Operator("*"), [InferredType::Typed(_), InferredType::Interval { .. }]) => {
            InferredType::Interval { nullable }
        }
        _ => infer_node_type(node, &operands, nullable, scope).map_or(InferredType::Unknown, InferredType::Typed),
    }
}

/// Returns the type of `node`, given its `operands` and whether any of them is `nullable`.
fn infer_node_type(node: &Node, operands: &[InferredType], nullable: bool, scope: &Scope) -> Option<DataType> {
    use TypeKind::*;
    let first_kind = operands.first().and_then(InferredType::kind);
    Some(match &node.kind {
        Kind::Column(name) => (*scope.get(name.as_str())?)?.clone(),
        Kind::Literal(data_type) => data_type.clone(),
        Kind::Field(name) => {
            let Row(fields) = first_kind? else { return None };
            let field = &fields.iter().find(|field| field.name == *name)?.data_type;
            field.to_planner_type_with(nullable || field.nullable)
        }
        Kind::Index => match first_kind? {
            Array(value) | Map(_, value) => value.to_planner_type_with(true),
            _ => return None,
        },
        Kind::Sign => arithmetic::to_numeric_type(first_kind?)?.with_nullable(nullable),
        Kind::Operator(operator) => infer_operator_type(operator, operands)?.with_nullable(nullable),
        Kind::Comparison => Boolean.with_nullable(nullable),
        Kind::Test => Boolean.not_null(),
        Kind::Cast(target) => target.to_planner_type_with(nullable),
        Kind::TryCast(target) | Kind::Returning(target) => target.to_planner_type_with(true),
        Kind::Case => {
            let (else_result, branches) = operands.split_last()?;
            let results: Vec<_> = branches.iter().skip(1).step_by(2).chain([else_result]).cloned().collect();
            find_common_kind(&results)?.with_nullable(results.iter().any(InferredType::is_nullable))
        }
        Kind::Call(name, unit) => {
            match node.operands.iter().position(|operand| matches!(operand.kind, Kind::Returning(_))) {
                Some(returning_index) => operands[returning_index].data_type()?.clone(),
                None => infer_call_type(name, *unit, operands, nullable)?,
            }
        }
        Kind::Null | Kind::Interval => return None,
    })
}

fn is_temporal(kind: &TypeKind) -> bool {
    use TypeKind::*;
    matches!(kind, Date | Time(_) | Timestamp(_) | TimestampLtz(_))
}

fn get_string_length(kind: &TypeKind) -> Option<u32> {
    match kind {
        TypeKind::Char(length) | TypeKind::VarChar(length) => Some(*length),
        _ => None,
    }
}

fn infer_operator_type(operator: &str, operands: &[InferredType]) -> Option<TypeKind> {
    use TypeKind::*;
    match (operator, operands) {
        ("+" | "-", [InferredType::Typed(time), InferredType::Interval { .. }])
        | ("+", [InferredType::Interval { .. }, InferredType::Typed(time)]) => {
            is_temporal(&time.kind).then(|| time.kind.clone())
        }
        ("||", [left, right]) => {
            let (left, right) = (left.kind()?, right.kind()?);
            let length = get_string_length(left)?.saturating_add(get_string_length(right)?);
            Some(match (left, right) {
                (Char(_), Char(_)) => Char(length.min(MAX_LENGTH)),
                _ => VarChar(length.min(MAX_LENGTH)),
            })
        }
        (_, [left, right]) => arithmetic::infer_result_type(operator, left.kind()?, right.kind()?),
        _ => None,
    }
}

fn infer_call_type(name: &str, unit: Option<&str>, arguments: &[InferredType], nullable: bool) -> Option<DataType> {
    use TypeKind::*;
    match functions::get_return_type(name) {
        _ if name == "TIMESTAMPDIFF" && unit == Some("NANOSECOND") => return Some(BigInt.with_nullable(nullable)),
        // A current-time function's argument sets its precision, so the default return type does not apply.
        Some(ReturnType::NotNull(kind)) if is_temporal(&kind) && !arguments.is_empty() => return None,
        Some(ReturnType::NotNull(kind)) => return Some(kind.not_null()),
        Some(ReturnType::Nullable(kind)) => return Some(kind.nullable()),
        Some(ReturnType::Strict(kind)) => return Some(kind.with_nullable(nullable)),
        None => {}
    }
    let get_first_kind = || arguments.first()?.kind();
    let get_last_kind = || arguments.last()?.kind();
    let kind = match name {
        "TIMESTAMPADD" => match (unit?, get_last_kind()?) {
            ("YEAR" | "QUARTER" | "MONTH" | "WEEK" | "DAY", Date) => Date,
            ("MILLISECOND" | "MICROSECOND" | "NANOSECOND", _) => return None,
            (_, time @ (Timestamp(_) | TimestampLtz(_))) => time.clone(),
            _ => return None,
        },
        "FLOOR" | "CEIL" => match get_first_kind()? {
            Decimal(precision, _) => Decimal(*precision, 0),
            time if is_temporal(time) => time.clone(),
            number => arithmetic::to_numeric_type(number)?,
        },
        "ABS" => arithmetic::to_numeric_type(get_first_kind()?)?,
        "MOD" => arithmetic::infer_result_type("%", get_first_kind()?, get_last_kind()?)?,
        "UPPER" | "LOWER" => get_first_kind().filter(|kind| get_string_length(kind).is_some())?.clone(),
        "TRIM" => VarChar(get_string_length(get_last_kind()?).filter(|length| *length > 0)?),
        "SUBSTRING" | "SUBSTR" => {
            return Some(get_first_kind().filter(|kind| matches!(kind, VarChar(_)))?.clone().nullable());
        }
        "COALESCE" | "IFNULL" => {
            let nullable = arguments.iter().all(InferredType::is_nullable);
            return Some(find_common_kind(arguments)?.with_nullable(nullable));
        }
        // An aggregate over zero rows is null, and only the planner can prove that the input is not empty.
        "MIN" | "MAX" => return Some(get_first_kind()?.clone().nullable()),
        "SUM" => return Some(arithmetic::infer_sum_type(get_first_kind()?)?.nullable()),
        _ => return None,
    };
    Some(kind.with_nullable(nullable))
}

/// Returns the common supertype of `values`.
fn find_common_kind(values: &[InferredType]) -> Option<TypeKind> {
    use TypeKind::*;
    let mut kinds = values.iter().filter(|value| !matches!(value, InferredType::Null));
    let first_kind = kinds.next()?.kind()?.clone();
    kinds.try_fold(first_kind, |common_kind, value| match (&common_kind, value.kind()?) {
        (Array(_) | Multiset(_) | Map(..) | Row(_), _) => None,
        (common_kind, next_kind) if common_kind == next_kind => Some(next_kind.clone()),
        (Char(left) | VarChar(left), Char(right) | VarChar(right)) => Some(VarChar(*left.max(right))),
        (common_kind, next_kind) => arithmetic::select_wider_integer(common_kind, next_kind),
    })
}
