//! Emits one struct of arguments for each method, the method table and the list of exception classes.

use crate::idl::{Field, Function, Item};
use crate::types::{emit_each, emit_field_constants, emit_struct, to_camel_case, to_field_name, to_rust_type};

pub fn emit(items: &[Item]) -> String {
    let mut functions: Vec<&Function> = Vec::new();
    let mut exception_variants = Vec::new();
    for item in items {
        match item {
            Item::Service(service) => functions.extend(service),
            Item::Exception(exception) => exception_variants.push(to_variant_name(&exception.name)),
            _ => {}
        }
    }
    let calls = emit_each(&functions, |function| emit_call(function, items));
    let method_table = emit_each(&functions, |function| format!("{}::METHOD,", to_camel_case(&function.name)));
    let exception_variants = exception_variants.join(", ");
    format!(
        "{calls}
        /// Every declared method.
        pub const METHODS: &[&Method] = &[{method_table}];
        /// The exception classes that a method can declare.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Exception {{ {exception_variants} }}"
    )
}

fn to_variant_name(exception: &str) -> String {
    to_camel_case(exception.trim_end_matches("Exception"))
}

/// Returns the Rust expression that accesses the string field `name` in `arguments` or in a struct argument.
fn find_string_field(name: &str, arguments: &[Field], items: &[Item]) -> Option<String> {
    let is_match = |field: &Field| field.name == name && field.r#type.name == "string" && !field.is_optional;
    let has_match = |argument: &&Field| {
        items.iter().any(|item| matches!(item, Item::Struct(record) if record.name == argument.r#type.name && record.fields.iter().any(is_match)))
    };
    if arguments.iter().any(is_match) {
        return Some(format!("&self.{name}"));
    }
    let argument = arguments.iter().filter(|argument| !argument.is_optional).find(has_match)?;
    Some(format!("&self.{}.{name}", to_field_name(argument)))
}

fn emit_call(function: &Function, items: &[Item]) -> String {
    let [database, table] = ["db_name", "table_name"]
        .map(|name| find_string_field(name, &function.arguments, items).unwrap_or("\"\"".into()));
    let (method, oneway) = (&function.name, function.is_oneway);
    let (name, output) = (to_camel_case(method), to_rust_type(&function.result_type));
    let arguments = emit_struct(&name, &function.arguments) + &emit_field_constants(&name, &function.arguments);
    let throws = emit_each(&function.throws, |slot| {
        format!("({}, Exception::{}),", slot.id, to_variant_name(&slot.r#type.name))
    });
    format!(
        "{arguments}
        impl Call for {name} {{
            const METHOD: &'static Method = &Method {{ name: {method:?}, oneway: {oneway}, throws: &[{throws}] }};
            type Output = {output};
            fn subject(&self) -> [&str; 2] {{ [{database}, {table}] }}
        }}"
    )
}
