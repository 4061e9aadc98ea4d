//! Paimon's data types. `type_text` implements their SQL form, and `type_json` their schema file form.

use serde::{Deserialize, Serialize};

use super::UnknownProperties;

/// The length of `STRING` and `BYTES`.
pub const MAX_LENGTH: u32 = i32::MAX as u32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DataType {
    pub kind: TypeKind,
    pub nullable: bool,
    /// Uninterpreted JSON properties. Empty for a type that the schema file stores as a string.
    pub unknown_properties: UnknownProperties,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TypeKind {
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Decimal {
        precision: u32,
        scale: u32,
    },
    Char {
        length: u32,
    },
    VarChar {
        length: u32,
    },
    Binary {
        length: u32,
    },
    VarBinary {
        length: u32,
    },
    Blob,
    Date,
    Time {
        precision: u32,
    },
    Timestamp {
        precision: u32,
    },
    LocalZonedTimestamp {
        precision: u32,
    },
    Variant,
    Array(Box<DataType>),
    Vector {
        element: Box<DataType>,
        length: u32,
    },
    Multiset(Box<DataType>),
    Map {
        key: Box<DataType>,
        value: Box<DataType>,
    },
    Row(Vec<DataField>),
    /// A type that Skep does not interpret, such as `GEOMETRY(OGC:CRS84)`. `text` excludes
    /// `NOT NULL`, and `is_object` indicates whether the schema file stores it as a JSON object.
    Unknown {
        text: String,
        is_object: bool,
    },
}

/// A column, or a field of a row. Its `id` is unique in the schema, across all levels of nesting.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataField {
    pub id: i32,
    pub name: String,
    #[serde(rename = "type")]
    pub data_type: DataType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_value: Option<String>,
    #[serde(flatten)]
    pub unknown_properties: UnknownProperties,
}

impl DataField {
    pub fn new(id: i32, name: impl Into<String>, data_type: DataType) -> Self {
        let unknown_properties = UnknownProperties::new();
        Self { id, name: name.into(), data_type, description: None, default_value: None, unknown_properties }
    }
}

impl TypeKind {
    pub const STRING: Self = Self::VarChar { length: MAX_LENGTH };
    pub const BYTES: Self = Self::VarBinary { length: MAX_LENGTH };

    pub(super) fn is_integer(&self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    pub(super) fn is_numeric(&self) -> bool {
        self.is_integer() || matches!(self, Self::Float | Self::Double | Self::Decimal { .. })
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self, Self::Char { .. } | Self::VarChar { .. })
    }

    pub(super) fn is_binary(&self) -> bool {
        matches!(self, Self::Binary { .. } | Self::VarBinary { .. })
    }

    pub(super) fn is_timestamp(&self) -> bool {
        matches!(self, Self::Timestamp { .. } | Self::LocalZonedTimestamp { .. })
    }

    pub(super) fn is_temporal(&self) -> bool {
        self.is_timestamp() || matches!(self, Self::Date | Self::Time { .. })
    }

    pub(super) fn is_container(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Vector { .. } | Self::Multiset(_) | Self::Map { .. } | Self::Row(_))
    }

    /// Whether this type is `BLOB`, `ARRAY<BLOB>` or `MAP<K, BLOB>`.
    pub(super) fn is_blob_column(&self) -> bool {
        match self {
            Self::Array(inner) | Self::Map { value: inner, .. } => inner.kind == Self::Blob,
            _ => *self == Self::Blob,
        }
    }
}

impl DataType {
    pub fn new(kind: TypeKind, nullable: bool) -> Self {
        Self { kind, nullable, unknown_properties: UnknownProperties::new() }
    }

    /// Returns the direct child types of this type.
    pub fn get_children(&self) -> Vec<&Self> {
        match &self.kind {
            TypeKind::Array(element) | TypeKind::Multiset(element) | TypeKind::Vector { element, .. } => vec![element],
            TypeKind::Map { key, value } => vec![key, value],
            TypeKind::Row(fields) => fields.iter().map(|field| &field.data_type).collect(),
            _ => Vec::new(),
        }
    }

    /// Returns whether this type or any nested type satisfies `predicate`.
    pub fn contains(&self, predicate: fn(&TypeKind) -> bool) -> bool {
        predicate(&self.kind) || self.get_children().into_iter().any(|child| child.contains(predicate))
    }
}
