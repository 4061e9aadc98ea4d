//! Parses libpq's connection service file, `pg_service.conf`.

use super::keywords::find_keyword;

pub type Service = Vec<(&'static str, String)>;

/// Returns the keywords and values in the section `[name]`, if there is one. A keyword's first value applies.
pub fn find_service(text: &str, name: &str) -> Result<Option<Service>, String> {
    let heading = format!("[{name}]");
    let mut lines = text.lines().map(str::trim_ascii).zip(1..);
    if !lines.any(|(line, _)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let section = lines.take_while(|(line, _)| !line.starts_with('['));
    let entries = section.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let parse_entry = |(line, line_number): (&str, usize)| {
        if line.starts_with("ldap") {
            return Err(format!("line {line_number}: Skep does not support LDAP look-ups"));
        }
        match line.split_once('=').and_then(|(name, value)| Some((find_keyword(name)?, value))) {
            Some(("service" | "servicefile", _)) => {
                Err(format!("line {line_number}: service definitions cannot be nested"))
            }
            Some((keyword, value)) => Ok((keyword, value.to_owned())),
            None => Err(format!("line {line_number}: write KEYWORD=VALUE, with a keyword of libpq and no spaces")),
        }
    };
    entries.map(parse_entry).collect::<Result<_, _>>().map(Some)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_the_named_section_must_be_valid() {
        let text = "[a]\nhost = x\n[b]\nservice=a\n[c]\n # note\n\n options=-c x=1 \n[d]\nldap://host";
        assert_eq!(find_service(text, "c"), Ok(Some(vec![("options", "-c x=1".into())])));
        assert_eq!(find_service(text, "e"), Ok(None));
        for (name, expected) in [("a", "line 2: write"), ("b", "line 4: service definitions"), ("d", "line 10: Skep")] {
            assert!(find_service(text, name).unwrap_err().starts_with(expected), "{name}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn other_sections_do_not_affect_a_service(other in "[a\\[\\]=# é\r\n]{0,30}", value in "[!-~]{0,12}") {
            let text = format!("{other}\n[skep]\r\npassword={value}\r\n[next]\n{other}");
            prop_assert_eq!(find_service(&text, "skep"), Ok(Some(vec![("password", value)])));
        }
    }
}
