//! The Java classes that occur in partition expressions, and their serialised layouts.
//!
//! Kryo writes an object's fields in name order, with no tags or lengths, so an instance of an unlisted class cannot be
//! skipped.

use super::input::Version;

/// The encoding of a field or element.
#[derive(Debug, Clone, Copy)]
pub(super) enum Slot {
    /// A primitive value that is written inline.
    Scalar(Scalar),
    /// An object or null, preceded by its class name.
    Any,
    /// An object or null of a final class, whose class name is omitted.
    Final(&'static str),
    /// A `List<String>`, whose elements have no class name.
    Strings,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Scalar {
    Boolean,
    Byte,
    Short,
    /// An `int` or a `long`.
    Varint,
    Float,
    Double,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Layout {
    /// A boxed number or boolean. This is the only layout that is never the target of a back-reference.
    Boxed(Scalar),
    Fields(&'static [Slot]),
    String,
    Enum,
    List,
    Array(Slot),
    Bytes,
    /// `java.sql.Date`: a time in milliseconds.
    SqlDate,
    /// Kryo 5's short forms of `LocalDate` and `LocalDateTime`.
    PackedDate,
    PackedDateTime,
}

const BOOLEAN: Slot = Slot::Scalar(Scalar::Boolean);
const BYTE: Slot = Slot::Scalar(Scalar::Byte);
const SHORT: Slot = Slot::Scalar(Scalar::Short);
const INT: Slot = Slot::Scalar(Scalar::Varint);
const STRING: Slot = Slot::Final("String");
const BYTES: Slot = Slot::Final("byte[]");
const ANY: Slot = Slot::Any;

/// The packages whose classes are matched by simple name.
const PACKAGES: [&str; 9] = [
    "java.util",
    "org.apache.hadoop.io",
    "org.apache.hadoop.hive.common.type",
    "org.apache.hadoop.hive.ql.plan",
    "org.apache.hadoop.hive.ql.udf.generic",
    "org.apache.hadoop.hive.serde2.io",
    "org.apache.hadoop.hive.serde2.typeinfo",
    "org.apache.hadoop.hive.serde2.objectinspector.primitive",
    "[Lorg.apache.hadoop.hive.serde2.objectinspector",
];

/// Returns the simple name of the class `name`, or `None` if it could be a user-defined class with the same simple
/// name.
pub(super) fn get_simple_name(name: &str) -> Option<&str> {
    let (package, class) = name.rsplit_once('.')?;
    (PACKAGES.contains(&package) && name != "java.util.Date").then_some(class)
}

/// Returns the class that Kryo or Hive registers under the numeric `id`.
pub(super) fn get_registered_class(id: usize, version: Version) -> Option<&'static str> {
    Some(match (id, version) {
        (0, _) => "Integer",
        (1, _) => "String",
        (2, _) => "Float",
        (3, _) => "Boolean",
        (4, _) => "Byte",
        (6, _) => "Short",
        (7, _) => "Long",
        (8, _) => "Double",
        (10, Version::Kryo3) => "java.sql.Date",
        // `java.sql.Timestamp` is listed only for the error message. Its value depends on the client's time zone, which
        // is not sent.
        (11, Version::Kryo3) => "java.sql.Timestamp",
        _ => return None,
    })
}

pub(super) fn get_layout(class: &str, version: Version) -> Option<Layout> {
    let is_packed = version == Version::Kryo5;
    Some(match class {
        "Boolean" => Layout::Boxed(Scalar::Boolean),
        "Byte" => Layout::Boxed(Scalar::Byte),
        "Short" => Layout::Boxed(Scalar::Short),
        "Integer" | "Long" => Layout::Boxed(Scalar::Varint),
        "Float" => Layout::Boxed(Scalar::Float),
        "Double" => Layout::Boxed(Scalar::Double),
        "String" => Layout::String,
        "CompareType" => Layout::Enum,
        "ArrayList" | "LinkedList" => Layout::List,
        "ObjectInspector;" => Layout::Array(ANY),
        "long[]" => Layout::Array(INT),
        "byte[]" => Layout::Bytes,
        "java.sql.Date" => Layout::SqlDate,
        "LocalDate" if is_packed => Layout::PackedDate,
        "LocalDateTime" if is_packed => Layout::PackedDateTime,
        _ => Layout::Fields(get_fields(class).or_else(|| get_internal_state_fields(class, version))?),
    })
}

/// Returns the fields of the classes that define an expression. Comments name the fields that are used.
fn get_fields(class: &str) -> Option<&'static [Slot]> {
    Some(match class {
        // Fields: children, function.
        "ExprNodeGenericFuncDesc" => &[ANY, ANY, BOOLEAN, ANY],
        // Fields: name, three unused fields, type.
        "ExprNodeColumnDesc" => &[STRING, BOOLEAN, BOOLEAN, STRING, ANY],
        // Fields: one unused field, value.
        "ExprNodeConstantDesc" => &[ANY, ANY],

        // A type's name is its last field.
        "PrimitiveTypeInfo" => &[STRING],
        "CharTypeInfo" | "VarcharTypeInfo" => &[INT, STRING],
        "DecimalTypeInfo" => &[INT, INT, STRING],
        "StructTypeInfo" => &[Slot::Strings, ANY],

        "HiveChar" | "HiveVarchar" => &[STRING],
        // Fields: three 16-digit groups (least significant first), unused, scale, unused, sign.
        "HiveDecimal" => &[INT; 7],
        "Date" => &[Slot::Final("LocalDate")],
        "Timestamp" => &[Slot::Final("LocalDateTime")],
        // Fields: day, month, year.
        "LocalDate" => &[SHORT, SHORT, INT],
        "LocalDateTime" => &[Slot::Final("LocalDate"), Slot::Final("LocalTime")],
        // Fields: hour, minute, nanosecond, second.
        "LocalTime" => &[BYTE, BYTE, INT, BYTE],

        "GenericUDFOPEqual"
        | "GenericUDFOPEqualNS"
        | "GenericUDFOPNotEqual"
        | "GenericUDFOPNotEqualNS"
        | "GenericUDFOPLessThan"
        | "GenericUDFOPEqualOrLessThan"
        | "GenericUDFOPGreaterThan"
        | "GenericUDFOPEqualOrGreaterThan" => &[ANY, Slot::Final("CompareType"), STRING, STRING, ANY],
        "GenericUDFOPAnd" | "GenericUDFOPOr" | "GenericUDFOPNot" => &[ANY],
        "GenericUDFOPNull" | "GenericUDFOPNotNull" => &[ANY],
        "GenericUDFIn" => &[ANY, BOOLEAN],
        "GenericUDFBetween" => &[ANY; 4],
        "GenericUDFStruct" => &[],
        // Fields: one unused field, the function's class name.
        "GenericUDFBridge" => &[BOOLEAN, STRING, STRING],
        _ => return None,
    })
}

/// Returns the fields of a `class` that is part of a function's internal state. The values are read and ignored.
fn get_internal_state_fields(class: &str, version: Version) -> Option<&'static [Slot]> {
    let inspected_type = class.strip_prefix("Writable");
    let inspected_type = inspected_type.and_then(|rest| rest.strip_suffix("ObjectInspector"));
    Some(match (class, inspected_type) {
        (_, Some("ConstantHiveDecimal")) => &[ANY, Slot::Final("HiveDecimalWritable")],
        (_, Some(kind)) if kind.starts_with("Constant") => &[ANY, ANY],
        (_, Some(_)) => &[ANY],
        ("BooleanWritable", _) => &[BOOLEAN],
        ("ByteWritable", _) => &[BYTE],
        ("ShortWritable", _) => &[SHORT],
        ("IntWritable" | "LongWritable" | "DateWritable", _) => &[INT],
        ("FloatWritable", _) => &[Slot::Scalar(Scalar::Float)],
        ("DoubleWritable", _) => &[Slot::Scalar(Scalar::Double)],
        ("Text", _) => &[BYTES, INT],
        ("DateWritableV2", _) => &[ANY],
        ("TimestampWritableV2", _) => &[BOOLEAN, BYTES, BYTES, BYTES, INT, ANY, BOOLEAN],
        ("HiveCharWritable" | "HiveVarcharWritable", _) => match version {
            Version::Kryo3 => &[ANY],
            Version::Kryo5 => &[INT, ANY],
        },
        ("HiveDecimalWritable", _) => {
            const LONGS: Slot = Slot::Final("long[]");
            &[INT, INT, INT, INT, INT, INT, INT, BYTES, LONGS, BOOLEAN]
        }
        _ => return None,
    })
}
