//! Parses the subset of Thrift's IDL that `thrift-idl/` uses. A complete parser library takes over a minute to compile.

pub enum Item {
    Struct(Record),
    Exception(Record),
    Union(Record),
    /// The enum's name, and the name and number of each value.
    Enum(String, Vec<(String, String)>),
    Service(Vec<Function>),
}

pub struct Record {
    pub name: String,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub id: i16,
    pub is_required: bool,
    pub is_optional: bool,
    pub r#type: Type,
    pub name: String,
    /// The default value as a Thrift literal, which is also a valid Rust literal.
    pub default: Option<String>,
}

/// A name such as `i32`, `Table` or `map`, with the type arguments of a container.
pub struct Type {
    pub name: String,
    pub arguments: Vec<Type>,
}

pub struct Function {
    pub is_oneway: bool,
    pub result_type: Type,
    pub name: String,
    pub arguments: Vec<Field>,
    pub throws: Vec<Field>,
}

pub fn parse_items(text: &str) -> Result<Vec<Item>, String> {
    let mut parser = Parser { rest: text };
    let mut items = Vec::new();
    while !parser.peek_token().is_empty() {
        let get_line_number = |parser: &Parser| text[..text.len() - parser.rest.len()].lines().count();
        items.push(parser.parse_item().map_err(|cause| format!("line {}: {cause}", get_line_number(&parser)))?);
    }
    Ok(items)
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// Skips comments and commas, and returns the next word, string literal or symbol, or an empty string at end of
    /// input.
    fn peek_token(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches(|ch: char| ch.is_whitespace() || ch == ',');
        if self.rest.starts_with("//") {
            self.rest = self.rest.trim_start_matches(|ch| ch != '\n');
            return self.peek_token();
        }
        let length = match self.rest.strip_prefix('"') {
            Some(literal) => literal.find('"').map(|end| end + 2),
            None => self.rest.find(|ch: char| !ch.is_alphanumeric() && !"_-".contains(ch)),
        };
        &self.rest[..length.map_or(self.rest.len(), |length| self.rest.ceil_char_boundary(length.max(1)))]
    }

    fn take_token(&mut self) -> Result<String, String> {
        let token = self.peek_token();
        self.rest = &self.rest[token.len()..];
        if token.is_empty() { Err("unexpected end of file".into()) } else { Ok(token.into()) }
    }

    fn skip_token(&mut self, expected: &str) -> bool {
        self.peek_token() == expected && self.take_token().is_ok()
    }

    fn expect_token(&mut self, expected: &str) -> Result<(), String> {
        self.skip_token(expected).ok_or_else(|| format!("expected `{expected}`, found `{}`", self.peek_token()))
    }

    fn parse_list<T>(
        &mut self,
        [open, close]: [&str; 2],
        parse_element: fn(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        self.expect_token(open)?;
        std::iter::from_fn(|| (!self.skip_token(close)).then(|| parse_element(self))).collect()
    }

    fn parse_item(&mut self) -> Result<Item, String> {
        const BRACES: [&str; 2] = ["{", "}"];
        let (keyword, name) = (self.take_token()?, self.take_token()?);
        let build_item = match keyword.as_str() {
            "struct" => Item::Struct,
            "exception" => Item::Exception,
            "union" => Item::Union,
            "enum" => return Ok(Item::Enum(name, self.parse_list(BRACES, Self::parse_enum_value)?)),
            "service" => return Ok(Item::Service(self.parse_list(BRACES, Self::parse_function)?)),
            _ => return Err(format!("the generator does not support `{keyword}`")),
        };
        Ok(build_item(Record { name, fields: self.parse_list(BRACES, Self::parse_field)? }))
    }

    fn parse_enum_value(&mut self) -> Result<(String, String), String> {
        let name = self.take_token()?;
        self.expect_token("=")?;
        Ok((name, self.take_token()?))
    }

    fn parse_function(&mut self) -> Result<Function, String> {
        const PARENTHESES: [&str; 2] = ["(", ")"];
        Ok(Function {
            is_oneway: self.skip_token("oneway"),
            result_type: self.parse_type()?,
            name: self.take_token()?,
            arguments: self.parse_list(PARENTHESES, Self::parse_field)?,
            throws: if self.skip_token("throws") {
                self.parse_list(PARENTHESES, Self::parse_field)?
            } else {
                Vec::new()
            },
        })
    }

    fn parse_field(&mut self) -> Result<Field, String> {
        let token = self.take_token()?;
        let id = token.parse().map_err(|_| format!("expected a field id, found `{token}`"))?;
        self.expect_token(":")?;
        Ok(Field {
            id,
            is_required: self.skip_token("required"),
            is_optional: self.skip_token("optional"),
            r#type: self.parse_type()?,
            name: self.take_token()?,
            default: self.skip_token("=").then(|| self.take_token()).transpose()?,
        })
    }

    fn parse_type(&mut self) -> Result<Type, String> {
        let name = self.take_token()?;
        let arguments =
            if self.peek_token() == "<" { self.parse_list(["<", ">"], Self::parse_type)? } else { Vec::new() };
        Ok(Type { name, arguments })
    }
}
