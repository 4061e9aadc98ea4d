//! Parses a connection URL by libpq's grammar:
//! `postgres://[user[:password]@][host][:port][,…][/dbname][?keyword=value[&…]]`.
//!
//! No error quotes a part of the URL that could belong to a password.

use percent_encoding::percent_decode_str;

use super::keywords::find_keyword;

const ENCODING_HINT: &str = "write @ as %40, / as %2F and ? as %3F in a user name, password or database name";

pub fn strip_scheme(text: &str) -> Option<&str> {
    text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://"))
}

/// Returns keywords and values in order. A later value overrides an earlier one.
pub fn parse_url(url: &str) -> Result<Vec<(&'static str, String)>, String> {
    let rest = strip_scheme(url).ok_or("it does not start with postgres://")?;
    let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, dbname) = base.split_once('/').unwrap_or((base, ""));
    let (credentials, host_list) = authority.split_once('@').unwrap_or(("", authority));
    // In these cases, part of a password would be parsed as a host or database name, which error messages include.
    if host_list.contains('@') || dbname.contains('@') || (query.contains('@') && !base.contains('/')) {
        return Err(ENCODING_HINT.into());
    }
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (hosts, ports) = split_host_list(host_list)?;
    let mut pairs = Vec::new();
    for (keyword, value) in
        [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", dbname)]
    {
        if !value.is_empty() {
            pairs.push((keyword, decode(value, keyword)?));
        }
    }
    let mut may_be_password = query.contains('@');
    for parameter in query.split_terminator('&') {
        let pair = parse_parameter(parameter, may_be_password)?;
        may_be_password |= pair.0 == "password";
        pairs.push(pair);
    }
    Ok(pairs)
}

/// Returns the hosts and the ports, each joined by commas.
fn split_host_list(host_list: &str) -> Result<(String, String), String> {
    let (mut hosts, mut ports) = (Vec::new(), Vec::new());
    for entry in host_list.split(',') {
        let (host, port) = match entry.strip_prefix('[').map(|rest| rest.split_once(']')) {
            None => entry.split_once(':').unwrap_or((entry, "")),
            Some(Some((address, ""))) if !address.is_empty() => (address, ""),
            Some(Some((address, port))) if !address.is_empty() && port.starts_with(':') => (address, &port[1..]),
            Some(_) => return Err("write an IPv6 host as [ADDRESS] or [ADDRESS]:PORT".into()),
        };
        hosts.push(host);
        ports.push(port);
    }
    Ok((hosts.join(","), ports.join(",")))
}

fn parse_parameter(parameter: &str, may_be_password: bool) -> Result<(&'static str, String), String> {
    let (name, value) = parameter.split_once('=').ok_or("write each parameter as KEYWORD=VALUE")?;
    let name = decode(name, "a keyword")?;
    let keyword = match (name.as_str(), value) {
        ("ssl", "true") => return Ok(("sslmode", "require".into())),
        ("requiressl", _) => return Ok(("sslmode", if value.starts_with('1') { "require" } else { "prefer" }.into())),
        _ => find_keyword(&name).ok_or_else(|| match may_be_password {
            true => "it has a parameter that libpq does not define; write & as %26 in a password".to_owned(),
            false => format!("libpq has no parameter {name:?}"),
        })?,
    };
    if value.contains('=') {
        return Err(format!("write = as %3D in the value of {keyword}"));
    }
    Ok((keyword, decode(value, keyword)?))
}

fn decode(text: &str, field_name: &str) -> Result<String, String> {
    let is_escape =
        |rest: &str| rest.get(..2).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded_text) if text.split('%').skip(1).all(is_escape) && !decoded_text.contains('\0') => {
            Ok(decoded_text.into())
        }
        _ => Err(format!("{field_name} is not percent-encoded UTF-8; write % as %25")),
    }
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn urls_parse_as_in_libpq() {
        for (url, expected) in [
            ("postgres://", ""),
            ("postgresql://:5433", "port=5433"),
            ("postgres://a,[::1]:2,c/db", "host=a,::1,c port=,2, dbname=db"),
            ("postgres://%2Frun%2Fpg/a+b", "host=/run/pg dbname=a+b"),
            ("postgres://me:a:b@/?user=me@corp&", "user=me password=a:b user=me@corp"),
            ("postgres://?ssl=true&requiressl=0&host=", "sslmode=require sslmode=prefer host="),
        ] {
            let pairs = parse_url(url).unwrap().into_iter().map(|(keyword, value)| format!("{keyword}={value}"));
            assert_eq!(Vec::from_iter(pairs).join(" "), expected, "{url}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn encoded_values_round_trip(value in "[^\\x00]{1,12}") {
            let encoded = utf8_percent_encode(&value, NON_ALPHANUMERIC);
            let pairs = parse_url(&format!("postgres://{encoded}:{encoded}@{encoded}/{encoded}?options={encoded}"));
            let expected = ["user", "password", "host", "dbname", "options"].map(|keyword| (keyword, value.clone()));
            prop_assert_eq!(pairs, Ok(expected.to_vec()));
        }

        #[test]
        fn an_unencoded_password_is_parsed_whole_or_not_shown(prefix in "[@/?&=:,%\\[\\]é1]{0,5}", suffix in "[@/?&=%]{0,3}") {
            match parse_url(&format!("postgres://me:{prefix}hunter2{suffix}@host/db")) {
                Ok(pairs) => prop_assert!(pairs.iter().all(|(keyword, value)| value.contains("hunter2") == (*keyword == "password"))),
                Err(cause) => prop_assert!(!cause.contains("hunter2")),
            }
        }
    }
}
