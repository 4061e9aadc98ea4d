//! Rewrites many queries as one statement, which costs PostgreSQL one message and one reply.

use super::values::{Cell, to_arguments, to_arrays};
use crate::store::backend::{QueryGroup, Value};

/// Rewrites `statement`, whose parameters have the types of `sample`, to take arrays and run once per array index. The
/// result is a `FROM` list, with the rows as `found` and their 1-based index as `lookup.ordinal`.
fn build_lookups(statement: &str, sample: &[Value], parameter_offset: usize) -> String {
    let get_type_name = |value: &Value| match value {
        Value::Integer(_) => "int8",
        Value::Null | Value::Text(_) => "text",
        Value::Blob(_) => "bytea",
    };
    let numbered_values = sample.iter().zip(parameter_offset + 1..);
    let arrays =
        Vec::from_iter(numbered_values.map(|(value, number)| format!("?{number}::{}[]", get_type_name(value))));
    let columns = String::from_iter((1..=sample.len()).map(|number| format!("value{number}, ")));
    // `OFFSET 0` prevents the planner from rewriting the lookups as a join.
    format!(
        "unnest({}) WITH ORDINALITY AS lookup ({columns}ordinal), LATERAL ({} OFFSET 0) AS found",
        arrays.join(", "),
        statement.replace('?', "lookup.value")
    )
}

/// Returns one statement that runs `statement` for each of `sets`, in order, and its arguments.
pub fn combine_batch(statement: &str, sets: &[&[Value]]) -> (String, Vec<Cell<'static>>) {
    (format!("SELECT found.* FROM {} ORDER BY lookup.ordinal", build_lookups(statement, sets[0], 0)), to_arrays(sets))
}

/// Adds `offset` to the number of each parameter in `statement`.
fn shift_parameters(statement: &str, offset: usize) -> String {
    let mut segments = statement.split('?');
    let mut text = String::from_iter(segments.next());
    for segment in segments {
        let suffix = segment.trim_start_matches(|character: char| character.is_ascii_digit());
        let number: usize = segment[..segment.len() - suffix.len()].parse().expect("a parameter has a number");
        text += &format!("?{}{suffix}", number + offset);
    }
    text
}

/// Returns one statement for all `groups`, and its arguments. Each row has a group index, a parameter set index, and
/// the original row as a record.
pub fn combine_groups(groups: &[QueryGroup]) -> (String, Vec<Cell<'static>>) {
    let (mut selects, mut arguments) = (Vec::new(), Vec::new());
    for (index, QueryGroup { statement, parameter_sets, row_limit }) in groups.iter().enumerate() {
        let limit = row_limit.map(|limit| format!(" LIMIT {limit}")).unwrap_or_default();
        if let [parameters] = &parameter_sets[..] {
            let statement = shift_parameters(statement, arguments.len());
            selects.push(format!("(SELECT {index}, 0::int8, ROW(found.*) FROM ({statement}) AS found{limit})"));
            arguments.extend(to_arguments(parameters));
        } else {
            let lookups = build_lookups(statement, &parameter_sets[0], arguments.len());
            selects.push(format!("(SELECT {index}, lookup.ordinal - 1, ROW(found.*) FROM {lookups}{limit})"));
            arguments.extend(to_arrays(&Vec::from_iter(parameter_sets.iter().map(Vec::as_slice))));
        }
    }
    (selects.join(" UNION ALL "), arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_shifted() {
        assert_eq!(shift_parameters("SELECT ?1, f(?10) WHERE a = ?2", 9), "SELECT ?10, f(?19) WHERE a = ?11");
    }
}
