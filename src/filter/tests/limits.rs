//! Tests the limits on filter length and nesting depth.

use super::parse_keys;
use crate::filter::tree::MAX_HEIGHT;
use crate::filter::{Error, LikeDialect, Matcher, Pattern, Predicate};

fn bind_filter(filter: &str) -> Result<Matcher, Error> {
    Predicate::parse(filter, LikeDialect::Auto)?.bind(&parse_keys("a:int"))
}

#[test]
fn long_chains_work_however_they_are_parenthesised() {
    let generate_terms = || (1..20_000).map(|index| format!("a = {}", 2 * index));
    let flat_filter = generate_terms().collect::<Vec<_>>().join(" or ");
    let left_nested_filter = "(".repeat(19_998) + &generate_terms().collect::<Vec<_>>().join(") or ");
    let right_nested_filter = generate_terms().collect::<Vec<_>>().join(" or (") + &")".repeat(19_998);
    for filter in [flat_filter, left_nested_filter, right_nested_filter] {
        let matcher = bind_filter(&filter).unwrap();
        assert!(matcher.matches("a=39998") && !matcher.matches("a=39997"));
    }
}

#[test]
fn alternation_is_limited() {
    let build_nested_filter = |level_count: usize| {
        "a > 0 and (a = 1 or (".repeat(level_count / 2) + "a = 2" + &")".repeat(level_count / 2 * 2)
    };
    let deepest_matcher = bind_filter(&build_nested_filter(MAX_HEIGHT)).unwrap();
    assert!(deepest_matcher.matches("a=2") && !deepest_matcher.matches("a=3"));
    assert!(deepest_matcher.compute_ranges().iter().any(|range| range.contains("a=2")));
    for level_count in [MAX_HEIGHT + 2, 50_000] {
        assert_eq!(
            bind_filter(&build_nested_filter(level_count)).unwrap_err().to_string(),
            "the filter has more than 200 levels of AND and OR: split it into several calls"
        );
    }
}

#[test]
fn parentheses_and_length_are_limited() {
    let long_key = "k".repeat(1000) + " = 1";
    for filter in ["(".repeat(200_000), " ".repeat(17 << 20), long_key] {
        assert!(matches!(bind_filter(&filter), Err(Error::TooLarge { .. })));
    }
}

#[test]
fn wildcards_in_a_pattern_are_limited_and_literal_names_are_not() {
    assert!(Pattern::new(&["a*"; 1000].join("|")).is_ok());
    assert!(matches!(Pattern::new(&["a*"; 1001].join("|")), Err(Error::TooLarge { limit: 1000, .. })));
    assert!(Pattern::new(&["a"; 100_000].join("|")).is_ok());
}
