//! The expressions of computed columns, watermarks and views.
//!
//! Parsing normalizes an expression as Flink's parser does: names in backticks, keywords in upper case and no redundant
//! parentheses. A type is inferred only where Flink's rule is known.

mod arithmetic;
mod builder;
mod call;
mod functions;
mod infer;
mod literal;
mod parser;
mod tree;

pub use self::tree::Scope;
use self::tree::{Kind, Node};
use super::DataType;
use super::syntax::{Cursor, ParseResult};

#[derive(Debug, Clone, PartialEq)]
pub struct Expression {
    text: String,
    /// The precedence of the outermost operator.
    precedence: Precedence,
    /// The height of `node`, which bounds the recursion depth of every traversal.
    height: usize,
    node: Node,
}

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Is,
    Comparison,
    Membership,
    Sum,
    Product,
    Sign,
    Atom,
}

impl Expression {
    pub fn parse(cursor: &mut Cursor) -> ParseResult<Self> {
        parser::parse_expression(cursor, Precedence::Lowest)
    }

    pub fn from_text(text: &str) -> ParseResult<Self> {
        Cursor::parse_all(text, Self::parse)
    }

    /// The text as Flink stores it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the columns that the expression references.
    pub fn list_columns(&self) -> Vec<&str> {
        let mut columns = Vec::new();
        let mut pending_nodes = vec![&self.node];
        while let Some(node) = pending_nodes.pop() {
            if let Kind::Column(name) = &node.kind {
                columns.push(name.as_str());
            }
            pending_nodes.extend(node.operands.iter().rev());
        }
        columns
    }

    /// Returns the implied output column name if the expression is a column or field reference.
    pub fn name(&self) -> Option<&str> {
        match &self.node.kind {
            Kind::Column(name) | Kind::Field(name) => Some(name),
            _ => None,
        }
    }

    /// Returns the type, or `None` if only a planner can infer it. Unknown nullability is reported as nullable, which
    /// is always safe.
    pub fn infer_type(&self, scope: &Scope) -> Option<DataType> {
        infer::infer_storable_type(&self.node, scope)
    }

    /// Whether the expression is `SOURCE_WATERMARK()`, which has the type of its time column.
    pub(super) fn is_source_watermark(&self) -> bool {
        matches!(&self.node.kind, Kind::Call(name, _) if name == "SOURCE_WATERMARK")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_expression() -> impl Strategy<Value = String> {
        let leaf = "a|`B c`|r\\.x|1|-2\\.50|1e3|'it''s'|'中'|null|true|current_date|now\\(\\)";
        leaf.prop_recursive(4, 24, 3, |inner| {
            let template = prop::sample::select(vec![
                "(@) + (#)",
                "(@) - (#)",
                "(@) * (#)",
                "(@) || (#)",
                "-(@)",
                "not (@)",
                "(@) and (#)",
                "(@) or (#)",
                "(@) <= (#)",
                "(@) is not null",
                "(@) is distinct from (#)",
                "(@) not between (#) and (@)",
                "(@) like (#)",
                "(@) in (#, 1)",
                "(@)[#]",
                "(@) - interval '1 02' day to hour",
                "cast(@ as map<int, row(x string)>)",
                "case when @ then # end",
                "trim(leading @ from #)",
                "year(@)",
                "my_db.f(@, #)",
            ]);
            (template, inner.clone(), inner)
                .prop_map(|(template, left, right)| template.replace('@', &left).replace('#', &right))
        })
    }

    proptest! {
        #![proptest_config(crate::flink::build_proptest_config())]

        #[test]
        fn rewritten_text_parses_to_the_same_expression(text in any_expression()) {
            let expression = Expression::from_text(&text)?;
            prop_assert_eq!(Expression::from_text(expression.text())?, expression);
        }
    }

    #[test]
    fn deep_expressions_are_rejected() {
        let deep_expressions = [
            "(".repeat(50_000),
            "- ".repeat(50_000),
            "f(".repeat(50_000),
            "a + ".repeat(50_000) + "a",
            "a".to_owned() + &"[1]".repeat(50_000),
            "CAST(a AS ".to_owned() + &"ARRAY<".repeat(50_000),
            "CAST(a AS INT".to_owned() + &" ARRAY".repeat(50_000),
        ];
        for text in deep_expressions {
            let error = Expression::from_text(&text).unwrap_err();
            assert!(error.message.contains("more than"), "{error}");
        }
    }
}
