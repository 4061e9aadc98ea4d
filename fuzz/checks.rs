//! Fuzz checks. Each asserts that a parser does not panic and preserves its invariants for any input.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use skep::filter::{Key, LikeDialect, Pattern, Predicate, TableAttributes, TableFilter, name};
use skep::lake::paimon::row::{FieldType, decode_row};
use skep::lake::paimon::snapshot::{Snapshot, parse_hint};
use skep::lake::paimon::{DataType, Schema, manifest};
use skep::security::sasl::digest::{self, Response, Side};
use skep::security::sasl::{FrameCodec, PlainMessage, Protection, Step, Token};
use skep::wire::calls::{AddPartitionsReq, CreateTableReq, DropPartitionsReq, GetTable, SetAggrStatsFor};
use skep::wire::hive::AddPartitionsRequest;
use skep::wire::{Call, Failure, Message, MessageDecoder};
use skep::{flink, secrets, sql};

pub type Check = fn(&[u8]);

pub const CHECKS: &[(&str, Check)] = &[
    ("framing", check_framing),
    ("sasl", check_sasl),
    ("filter", check_filter),
    ("kryo", check_kryo),
    ("ddl", check_ddl),
    ("secrets", check_secrets),
    ("paimon-json", check_paimon_json),
    ("paimon-avro", check_paimon_avro),
    ("paimon-row", check_paimon_row),
];

/// A stream decodes to the same messages for any chunk size.
fn check_framing(input: &[u8]) {
    let summarize_message = |message: &Message| (message.method().to_owned(), message.format(), message.size());
    let unsplit_messages = decode_messages(input, input.len().max(1));
    assert!(unsplit_messages.iter().map(summarize_message).eq(decode_messages(input, 3).iter().map(summarize_message)));
    for mut message in unsplit_messages {
        let _ = message.decode_reply::<GetTable>();
        message.build_error_reply(GetTable::METHOD.throws, &Failure::Undeclared("no".into())).unwrap();
        match message.method().len() % 4 {
            0 => drop(message.take_arguments::<CreateTableReq>()),
            1 => drop(message.take_arguments::<SetAggrStatsFor>()),
            2 => drop(message.take_partition_arguments::<AddPartitionsReq>(&[
                AddPartitionsReq::REQUEST_FIELD.id,
                AddPartitionsRequest::PARTITIONS_FIELD.id,
            ])),
            _ => drop(message.take_arguments::<DropPartitionsReq>()),
        }
    }
}

fn decode_messages(input: &[u8], chunk_size: usize) -> Vec<Message> {
    let (mut decoder, mut messages) = (MessageDecoder::default(), Vec::new());
    for chunk in input.chunks(chunk_size) {
        decoder.reserve_buffer().extend_from_slice(chunk);
        loop {
            match decoder.take_message() {
                Ok(Some(message)) => messages.push(message),
                Ok(None) => break,
                Err(_) => return messages,
            }
        }
    }
    messages
}

/// No input authenticates, or verifies as a protected frame, without the password. Protected frames round-trip.
fn check_sasl(input: &[u8]) {
    let (mut received_bytes, min_protection) = (input.into(), Protection::Authentication);
    while let Ok(Some(step)) = Step::decode_next(&mut received_bytes) {
        assert!(PlainMessage::decode(&step.payload).ok().is_none_or(|message| message.encode() == step.payload));
    }
    if let Ok(token) = Token::decode(&BASE64_URL_SAFE_NO_PAD.encode(input)) {
        assert!(Token::decode(&token.encode()).unwrap() == token);
    }
    let token = Token { identifier: b"user".into(), password: input.into() };
    if let Ok(response) = Response::parse(input) {
        let _ = response.decode_identifier();
        assert!(response.verify_password(&token, "nonce", min_protection).is_err());
    }
    let Ok((_, negotiated_session)) = digest::build_response(input, &token, "cnonce", min_protection) else { return };
    assert!(negotiated_session.verify_server(input).is_err());
    let build_codec = |side, received_bytes: &[u8]| {
        negotiated_session.build_layer(side).map(|layer| FrameCodec::new(layer, received_bytes.into()))
    };
    let Some(mut client) = build_codec(Side::Client, &[]) else { return };
    let mut plaintext = Default::default();
    let _ = build_codec(Side::Server, &[&[0, 0, 0, input[0]], input].concat())
        .unwrap()
        .decode_frames(&mut plaintext, 1 << 20);
    build_codec(Side::Server, &client.encode_frames(input).unwrap())
        .unwrap()
        .decode_frames(&mut plaintext, 1 << 20)
        .unwrap();
    assert_eq!(plaintext, input);
}

fn check_filter(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    if let Ok(predicate) = Predicate::parse(text, LikeDialect::Auto) {
        assert_ranges_cover_matches(&predicate);
    }
    if let Ok(filter) = TableFilter::parse(text) {
        let parameters = &[("k".into(), "v".into())].into();
        filter.matches(&TableAttributes {
            name: "t",
            table_type: "VIEW",
            owner: None,
            last_access_time: 1,
            parameters,
        });
    }
    for pattern in [Pattern::new(text), Pattern::from_like(text)].into_iter().flatten() {
        pattern.matches("order_lines");
    }
    let _ = name::parse(text);
}

fn check_kryo(input: &[u8]) {
    if let Ok(predicate) = Predicate::decode(input) {
        assert_ranges_cover_matches(&predicate);
    }
}

fn assert_ranges_cover_matches(predicate: &Predicate) {
    let mut lines = include_str!("../testdata/filter/kryo/table").lines();
    let keys = lines.next().unwrap().split(' ').filter_map(|key| key.split_once(':'));
    let Ok(matcher) = predicate.bind(&keys.map(|(name, kind)| Key { name, kind }).collect::<Vec<_>>()) else { return };
    let ranges = matcher.compute_ranges();
    for name in lines.filter(|name| matcher.matches(name)) {
        assert!(ranges.iter().any(|range| range.contains(name)), "no range contains {name}");
    }
}

/// An error's offset is valid in the source text.
fn check_ddl(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let source = sql::Source::new("script", text);
    if let Err(error) = sql::parse(source.text()) {
        source.format_position(error.offset);
        source.format_excerpt(error.offset);
    }
    sql::is_complete(text);
    flink::DataType::from_stored(text).to_summary_string();
    flink::DataType::from_hive(text).to_hive();
}

/// Secret ranges are ordered, valid slices of the value, and quoted passwords are fully masked. The first line of
/// `input` is the property key, and the remainder is the value.
fn check_secrets(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let (key, value) = text.split_once('\n').unwrap_or(("", text));
    let ranges = secrets::find_in_property(key, value);
    assert!(ranges.iter().all(|range| value.get(range.clone()).is_some_and(|secret| !secret.is_empty())));
    assert!(ranges.windows(2).all(|pair| pair[0].end < pair[1].start));
    assert!(!ranges.is_empty() || secrets::mask_property(key, value) == value);

    let password = format!("x{text}");
    let json = format!("{{\"password\":{}}}", serde_json::Value::from(password.as_str()));
    let odbc = format!("Server=db;Pwd={{{}}}", password.replace('}', "}}"));
    for (text, start, end) in [(json, "{\"password\":\"", "\"}"), (odbc, "Server=db;Pwd={", "}")] {
        let masked_text = secrets::mask_text(&text);
        let rest = masked_text.strip_prefix(start).and_then(|suffix| suffix.strip_prefix(secrets::MASK));
        assert!(rest.is_some_and(|rest| end.ends_with(rest)), "{masked_text}");
    }
}

/// A parsed schema, snapshot or type round-trips through serialization.
fn check_paimon_json(input: &[u8]) {
    if let Ok(schema) = Schema::parse(input) {
        assert_eq!(Schema::parse(schema.to_json().as_bytes()).unwrap().fields.len(), schema.fields.len());
    }
    if let Ok(snapshot) = Snapshot::parse(input) {
        assert_eq!(Snapshot::parse(snapshot.to_json().as_bytes()).unwrap().id, snapshot.id);
    }
    parse_hint(input);
    if let Ok(text) = str::from_utf8(input) {
        DataType::parse(&DataType::parse(text).to_string());
    }
}

fn check_paimon_avro(input: &[u8]) {
    let _ = manifest::parse_manifest_list(input);
    let _ = manifest::sum_manifest(input, 1);
}

/// The first byte of `input` encodes the field count, the next bytes the field types, and the remainder the row.
fn check_paimon_row(input: &[u8]) {
    use FieldType::*;
    let Some((field_count, rest)) = input.split_first() else { return };
    let Some((type_codes, row)) = rest.split_at_checked(usize::from(field_count % 8)) else { return };
    let decode_type = |code: &u8| {
        let precision = u32::from(code / 10);
        let types = [
            Boolean,
            TinyInt,
            SmallInt,
            Int,
            BigInt,
            Float,
            Double,
            Bytes,
            Decimal { precision },
            Timestamp { precision },
        ];
        types[usize::from(code % 10)]
    };
    if let Ok(values) = decode_row(row, &Vec::from_iter(type_codes.iter().map(decode_type))) {
        assert_eq!(values.len(), type_codes.len());
    }
}
