//! Property tests with random filters and names. The alphabets are small, so that filters often match.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::parse_keys;
use crate::filter::name::{self, DEFAULT_PARTITION};
use crate::filter::{LikeDialect, Matcher, Pattern, Predicate};

pub fn build_proptest_config(case_count: u32) -> ProptestConfig {
    ProptestConfig {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Generates valid values of type `kind`, in every encoding.
fn any_value(kind: &str) -> BoxedStrategy<String> {
    match kind {
        "int" => "[-+]?0{0,2}[01259]{1,2}".boxed(),
        "date" => "202[34]-(0?[129]|1[02])-(0?[129]|1[05]|20)".boxed(),
        _ => "[ !%/:.0a{é\u{10FFFF}-]{1,3}".boxed(),
    }
}

fn any_stored_value(kind: &str) -> impl Strategy<Value = String> + use<> {
    prop_oneof![8 => any_value(kind), 1 => any_value("string"), 1 => Just(DEFAULT_PARTITION.to_owned())]
}

fn any_condition(key: &'static str, kind: &str) -> impl Strategy<Value = String> + use<> {
    let op = select(&["=", "=", "!=", "<", "<=", ">", ">="][..]);
    prop_oneof![
        4 => (op, any_value(kind)).prop_map(move |(op, value)| format!("{key} {op} '{value}'")),
        2 => (any_value(kind), any_value(kind))
            .prop_map(move |(low, high)| format!("{key} between '{low}' and '{high}'")),
        2 => vec(any_value(kind), 1..8).prop_map(move |values| format!("{key} in ('{}')", values.join("','"))),
        1 => any_value(kind).prop_map(move |value| format!("{key} like '{value}.*'")),
        1 => Just(format!("{key} is null")),
    ]
}

/// Generates a table's key spec, a filter on those keys, and partition names.
fn any_case() -> impl Strategy<Value = (String, String, Vec<String>)> {
    let any_kind = || select(&["string", "int", "date"][..]);
    let cases = (any_kind(), any_kind()).prop_map(|(a_type, b_type)| {
        let leaf = prop_oneof![2 => any_condition("a", a_type), 1 => any_condition("b", b_type)];
        let filter = leaf.prop_recursive(3, 8, 3, |inner| {
            let junction_parts = (vec(inner.clone(), 2..4), select(&[") and (", ") or ("][..]));
            prop_oneof![
                4 => junction_parts.prop_map(|(parts, junction)| format!("({})", parts.join(junction))),
                1 => inner.prop_map(|filter| format!("not ({filter})")),
            ]
        });
        let partition = (any_stored_value(a_type), any_stored_value(b_type))
            .prop_map(|(a, b)| name::build_name(["a", "b"], [&*a, &b]));
        (Just(format!("a:{a_type} b:{b_type}")), filter, vec(partition, 60))
    });
    cases.prop_flat_map(|case| case)
}

fn bind_filter(filter: &str, spec: &str) -> Matcher {
    let predicate = Predicate::parse(filter, LikeDialect::Auto).unwrap();
    predicate.bind(&parse_keys(spec)).unwrap()
}

proptest! {
    #![proptest_config(build_proptest_config(400))]

    #[test]
    fn ranges_are_ordered_and_cover_every_match((spec, filter, names) in any_case()) {
        let matcher = bind_filter(&filter, &spec);
        let ranges = matcher.compute_ranges();
        for pair in ranges.windows(2) {
            prop_assert!(pair[0].end.as_ref().is_some_and(|end| *end < pair[1].start));
        }
        prop_assert!(ranges.iter().all(|range| range.contains(&range.start)));
        for name in names.iter().filter(|name| matcher.matches(name)) {
            prop_assert!(ranges.iter().any(|range| range.contains(name)), "{name} {ranges:?}");
        }
    }

    #[test]
    fn lists_match_as_their_members_do(
        rows in vec((any_value("int"), any_value("string")), 1..20),
        other_rows in vec((any_stored_value("int"), any_stored_value("string")), 20),
    ) {
        let spec = "a:int b:string";
        let members: Vec<_> = rows.iter().map(|(a, b)| format!("a = {a} and b = '{b}'")).collect();
        let exclusions: Vec<_> = rows.iter().map(|(a, _)| format!("a != {a}")).collect();
        let or_matcher = bind_filter(&members.join(" or "), spec);
        let and_matcher = bind_filter(&exclusions.join(" and "), spec);
        let members: Vec<_> = members.iter().map(|member| bind_filter(member, spec)).collect();
        let exclusions: Vec<_> = exclusions.iter().map(|member| bind_filter(member, spec)).collect();
        for (a, b) in rows.iter().chain(&other_rows) {
            let name = name::build_name(["a", "b"], [&**a, b]);
            prop_assert_eq!(or_matcher.matches(&name), members.iter().any(|matcher| matcher.matches(&name)));
            prop_assert_eq!(and_matcher.matches(&name), exclusions.iter().all(|matcher| matcher.matches(&name)));
        }
    }

    #[test]
    fn names_round_trip(values in vec(".{1,8}", 2)) {
        let partition_name = name::build_name(["a", "b=/"], values.iter().map(String::as_str));
        let (keys, parsed_values): (Vec<_>, Vec<_>) = name::parse(&partition_name).unwrap().into_iter().unzip();
        prop_assert_eq!(keys, ["a", "b=/"]);
        prop_assert_eq!(parsed_values, values);
    }

    #[test]
    fn patterns_match_as_regexes_do(pattern in "[aB.*|]{0,6}", name in "[aAbé]{0,5}") {
        let regex = format!("(?i)^({})$", pattern.replace(".*", "*").replace('*', ".*"));
        let expected = regex::Regex::new(&regex).unwrap().is_match(&name);
        prop_assert_eq!(Pattern::new(&pattern).unwrap().matches(&name), expected);
    }

    #[test]
    fn any_text_parses_or_returns_a_syntax_error(
        text in r#"(a|1|-|\.|e|é| |'|"|`|\\|\(|\)|,|=|<| in | not | or |struct|date){0,12}"#,
    ) {
        if let Err(error) = Predicate::parse(&text, LikeDialect::Auto) {
            prop_assert!(error.to_string().starts_with("cannot parse the filter at "));
        }
    }
}
