use std::time::{Duration, Instant};

use proptest::prelude::*;

use super::*;

/// Each line of `testdata/secrets` is `key = value`, with the secrets between `«` and `»`.
#[test]
fn connector_options_are_masked_exactly() {
    let lines =
        include_str!("../../testdata/secrets").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let marked_secret_pattern = regex::Regex::new("«[^»]*»").unwrap();
    let mut failures = Vec::new();
    for line in lines {
        let (key, marked_value) = line.split_once(" = ").unwrap();
        let marked_value = marked_value.replace('⏎', "\n");
        let (value, expected) =
            (marked_value.replace(['«', '»'], ""), marked_secret_pattern.replace_all(&marked_value, MASK));
        // Also test the `flink.` prefix, which stored Flink options have, and that masking is idempotent.
        for (key, value) in [(key, &*value), (&format!("flink.{key}"), &value), (key, &expected)] {
            let actual = mask_property(key, value);
            if actual != expected {
                failures.push(format!("{key}: expected {expected}, got {actual}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn time_is_linear_in_repetitive_input() {
    for unit in [
        "a://b:",
        "a://",
        "://1:1/@",
        "jdbc:oracle:thin:a/",
        "-----BEGIN ",
        "password",
        "aB",
        " ",
        "token: a ",
        ",token:1",
        ";token: a ",
        "auth=arn:aws:",
        "connectionstring=",
        "pwd={",
        "\"pwd\":[",
        "pwd=a,b",
    ] {
        let text = format!("pwd{}@=", unit.repeat(100_000 / unit.len()));
        let start_time = Instant::now();
        mask_property(&text, &text);
        mask_text(&text[3..]);
        // Linear time is a fraction of a second in a debug build, and quadratic time exceeds the limit.
        assert!(start_time.elapsed() < Duration::from_secs(10), "{unit}");
    }
}

proptest! {
    #![proptest_config(crate::flink::build_proptest_config())]

    #[test]
    fn a_quoted_password_is_masked_whatever_it_contains(password in "[ -~é]{1,24}") {
        prop_assume!(!password.contains("://"));
        let json = serde_json::json!({ "password": password, "user": "bob" }).to_string();
        prop_assert_eq!(mask_text(&json), r#"{"password":"******","user":"bob"}"#);
        let url = format!("jdbc:sqlserver://db;password={{{}}};user=bob", password.replace('}', "}}"));
        prop_assert_eq!(mask_text(&url), "jdbc:sqlserver://db;password={******};user=bob");
    }

    #[test]
    fn a_password_in_a_url_needs_no_encoding(password in "[0-9]{0,5}[a-z0-9/@+!#%?;&]{1,16}") {
        let url = format!("jdbc:mysql://bob:{password}@db:3306/shop?user=bob@corp");
        prop_assert_eq!(mask_text(&url), "jdbc:mysql://bob:******@db:3306/shop?user=bob@corp");
    }

    #[test]
    fn ranges_are_ordered_slices(text in r#"(pwd|token|redis|://|U&|[=:@/;&,?(){}\[\]"'\\ \n1é]){0,40}"#) {
        let ranges = find_in_text(&text);
        prop_assert!(ranges.iter().all(|range| text.get(range.clone()).is_some_and(|secret| !secret.is_empty())));
        prop_assert!(ranges.windows(2).all(|pair| pair[0].end < pair[1].start));
    }
}
