//! Emits structs, unions and enums, each with its `Codec`.

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

use crate::idl::{Field, Item, Type};

pub fn emit(items: &[Item]) -> String {
    emit_each(items, |item| match item {
        Item::Struct(record) => {
            emit_struct(&to_camel_case(&record.name), &record.fields)
                + &emit_field_constants(&to_camel_case(&record.name), &record.fields)
        }
        Item::Exception(record) => emit_struct(&to_camel_case(&record.name), &record.fields),
        Item::Union(record) => emit_union(&to_camel_case(&record.name), &record.fields),
        Item::Enum(name, values) => emit_enum(&to_camel_case(name), values),
        Item::Service(_) => String::new(),
    })
}

/// Joins the code emitted for each item.
pub fn emit_each<T>(items: impl IntoIterator<Item = T>, emit: impl Fn(T) -> String) -> String {
    items.into_iter().map(|item| emit(item) + "\n").collect()
}

pub fn to_camel_case(name: &str) -> String {
    name.to_upper_camel_case()
}

pub fn to_rust_type(Type { name, arguments }: &Type) -> String {
    let arguments = arguments.iter().map(to_rust_type).collect::<Vec<_>>().join(", ");
    match name.as_str() {
        "void" => "()".into(),
        "bool" | "i8" | "i16" | "i32" | "i64" => name.clone(),
        "byte" => "i8".into(),
        "double" => "f64".into(),
        "string" => "String".into(),
        "binary" => "bytes::Bytes".into(),
        "list" => format!("Vec<{arguments}>"),
        "set" => format!("std::collections::BTreeSet<{arguments}>"),
        "map" => format!("std::collections::BTreeMap<{arguments}>"),
        _ => format!("crate::wire::hive::{}", to_camel_case(name)),
    }
}

pub fn to_field_name(field: &Field) -> String {
    format!("r#{}", field.name.to_snake_case())
}

fn emit_default_value(field: &Field) -> String {
    match &field.default {
        None => "Default::default()".into(),
        Some(literal) if literal.starts_with('"') => format!("{literal}.into()"),
        Some(literal) => literal.clone(),
    }
}

pub fn emit_struct(name: &str, fields: &[Field]) -> String {
    let members = emit_each(fields, |field| match field.is_optional {
        true => format!("pub {}: Option<{}>,", to_field_name(field), to_rust_type(&field.r#type)),
        false => format!("pub {}: {},", to_field_name(field), to_rust_type(&field.r#type)),
    });
    let defaults = emit_each(fields, |field| format!("{}: {},", to_field_name(field), emit_default_value(field)));
    let required_fields = fields.iter().filter(|field| field.is_required);
    let required_fields = emit_each(required_fields, |field| format!("({}, {:?}),", field.id, field.name));
    let get_method_suffix = |field: &Field| if field.is_optional { "optional" } else { "field" };
    let reads = emit_each(fields, |field| {
        format!("{} => input.read_{}(ty, &mut value.{}),", field.id, get_method_suffix(field), to_field_name(field))
    });
    let default_strings = fields.iter().filter_map(|field| field.default.as_ref().filter(|text| text.starts_with('"')));
    let charges = emit_each(default_strings, |literal| format!("input.budget.charge_array::<u8>({literal}.len())?;"));
    let writes = emit_each(fields, |field| {
        format!("out.write_{}({}, &self.{});", get_method_suffix(field), field.id, to_field_name(field))
    });
    format!(
        "#[derive(Clone, Debug, PartialEq)]
        pub struct {name} {{ {members} }}
        impl Default for {name} {{ fn default() -> Self {{ Self {{ {defaults} }} }} }}
        impl Codec for {name} {{
            const TYPE: TType = TType::Struct;
            fn read(input: &mut Reader) -> Result<Self, DecodeError> {{
                {charges}
                let mut value = Self::default();
                input.read_struct({name:?}, &[{required_fields}], &mut |input, id, ty| match id {{ {reads} _ => Ok(false) }})?;
                Ok(value)
            }}
            fn write(&self, out: &mut Writer) {{ {writes} out.write_stop(); }}
        }}"
    )
}

/// Emits a typed `Field` constant for each of `fields`, for code that splices encoded bytes.
pub fn emit_field_constants(name: &str, fields: &[Field]) -> String {
    let constants = emit_each(fields, |field| {
        let (constant, rust_type) = (field.name.to_shouty_snake_case(), to_rust_type(&field.r#type));
        format!("pub const {constant}_FIELD: Field<Self, {rust_type}> = Field::new({});", field.id)
    });
    format!("impl {name} {{ {constants} }}")
}

fn emit_union(name: &str, fields: &[Field]) -> String {
    let first_variant = to_camel_case(&fields[0].name);
    let variants =
        emit_each(fields, |field| format!("{}({}),", to_camel_case(&field.name), to_rust_type(&field.r#type)));
    let reads = emit_each(fields, |field| {
        format!("{} => input.read_variant(ty, &mut value, Self::{}),", field.id, to_camel_case(&field.name))
    });
    let writes = emit_each(fields, |field| {
        format!("Self::{}(value) => out.write_field({}, value),", to_camel_case(&field.name), field.id)
    });
    format!(
        "#[derive(Clone, Debug, PartialEq)]
        pub enum {name} {{ {variants} }}
        impl Default for {name} {{ fn default() -> Self {{ Self::{first_variant}(Default::default()) }} }}
        impl Codec for {name} {{
            const TYPE: TType = TType::Struct;
            fn read(input: &mut Reader) -> Result<Self, DecodeError> {{
                let mut value = None;
                input.read_struct({name:?}, &[], &mut |input, id, ty| match id {{ {reads} _ => Ok(false) }})?;
                value.ok_or_else(|| DecodeError::new(\"union {name} has no known field set\"))
            }}
            fn write(&self, out: &mut Writer) {{ match self {{ {writes} }} out.write_stop(); }}
        }}"
    )
}

/// Emits an enum as an `i32` newtype, so that an unknown value from a newer client is preserved.
fn emit_enum(name: &str, values: &[(String, String)]) -> String {
    let constants = emit_each(values, |(value, number)| format!("pub const {value}: Self = Self({number});"));
    let names = emit_each(values, |(value, _)| format!("Self::{value} => {value:?},"));
    format!(
        "#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct {name}(pub i32);
        impl {name} {{
            {constants}
            pub fn name(self) -> &'static str {{ match self {{ {names} _ => \"UNKNOWN\" }} }}
        }}
        impl Codec for {name} {{
            const TYPE: TType = TType::I32;
            fn read(input: &mut Reader) -> Result<Self, DecodeError> {{ i32::read(input).map(Self) }}
            fn write(&self, out: &mut Writer) {{ self.0.write(out) }}
        }}"
    )
}
