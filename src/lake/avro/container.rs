//! Checks a container file's header and block framing, without decompressing it.

use serde_json::Value;

/// The maximum Avro schema size, which bounds the schema parser's recursion depth. Paimon's schemas are about 3 KiB.
const MAX_SCHEMA_BYTES: usize = 32 << 10;
/// The maximum number of references to named types. The schema parser's cycle check is exponential in that number.
const MAX_TYPE_REFERENCES: usize = 16;
/// The maximum declared size of a Snappy block, which is decompressed into a single buffer. Writers use about 64 KiB.
const MAX_SNAPPY_BLOCK_BYTES: u64 = 64 << 20;
const SYNC_MARKER_BYTES: usize = 16;
const BUILT_IN_TYPES: [&str; 13] =
    ["null", "boolean", "int", "long", "float", "double", "bytes", "string", "record", "enum", "array", "map", "fixed"];

pub fn validate(file: &[u8]) -> Result<(), String> {
    let mut input = Input(file.strip_prefix(b"Obj\x01").ok_or("not an Avro file")?);
    let is_snappy = validate_metadata(&mut input)?;
    let sync_marker = input.read_exact(SYNC_MARKER_BYTES)?;
    while !input.0.is_empty() {
        let _record_count = input.read_long()?;
        let block = input.read_bytes()?;
        if input.read_exact(SYNC_MARKER_BYTES)? != sync_marker {
            return Err("a block does not end with the sync marker".into());
        }
        if is_snappy && Input(block).read_varint()? > MAX_SNAPPY_BLOCK_BYTES {
            return Err(format!("a Snappy block decompresses to more than {MAX_SNAPPY_BLOCK_BYTES} bytes"));
        }
    }
    Ok(())
}

/// Validates the header metadata in `input`. Returns whether the codec is Snappy.
fn validate_metadata(input: &mut Input) -> Result<bool, String> {
    let mut is_snappy = false;
    loop {
        let entry_count = input.read_long()?;
        match entry_count {
            0 => return Ok(is_snappy),
            // A negative count is followed by the entries' size in bytes.
            ..0 => _ = input.read_long()?,
            1.. => {}
        }
        for _ in 0..entry_count.unsigned_abs() {
            match (input.read_bytes()?, input.read_bytes()?) {
                (b"avro.codec", codec) => is_snappy |= codec == b"snappy",
                (b"avro.schema", schema) => validate_schema(schema)?,
                _ => {}
            }
        }
    }
}

fn validate_schema(json: &[u8]) -> Result<(), String> {
    if json.len() > MAX_SCHEMA_BYTES {
        return Err(format!("the Avro schema has {} bytes, more than the limit of {MAX_SCHEMA_BYTES}", json.len()));
    }
    let schema = serde_json::from_slice(json).map_err(|error| format!("the Avro schema is not JSON: {error}"))?;
    if count_type_references(&schema) > MAX_TYPE_REFERENCES {
        return Err(format!("the Avro schema has more than {MAX_TYPE_REFERENCES} references to named types"));
    }
    Ok(())
}

/// Counts the `type` properties whose value is the name of a user-defined type.
fn count_type_references(schema: &Value) -> usize {
    match schema {
        Value::Array(items) => items.iter().map(count_type_references).sum(),
        Value::Object(properties) => {
            let is_reference = schema["type"].as_str().is_some_and(|name| !BUILT_IN_TYPES.contains(&name));
            usize::from(is_reference) + properties.values().map(count_type_references).sum::<usize>()
        }
        _ => 0,
    }
}

/// The unread part of a file.
struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn read_exact(&mut self, length: usize) -> Result<&'a [u8], String> {
        self.0.split_off(..length).ok_or_else(|| "unexpected end of file".into())
    }

    fn read_varint(&mut self) -> Result<u64, String> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.read_exact(1)?[0];
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err("a varint is longer than 10 bytes".into())
    }

    fn read_long(&mut self) -> Result<i64, String> {
        self.read_varint().map(|zigzag| (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
    }

    fn read_bytes(&mut self) -> Result<&'a [u8], String> {
        let length = self.read_long()?;
        self.read_exact(usize::try_from(length).map_err(|_| format!("the length {length} is out of range"))?)
    }
}
