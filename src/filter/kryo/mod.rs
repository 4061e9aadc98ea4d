//! Decodes the expression trees that Hive serialises with Kryo. An expression that cannot be decoded exactly is
//! rejected.
//!
//! `graph` deserialises the bytes into Java objects. This module converts the expressions that compare keys with
//! constants. In such an expression, unlike in a text filter, the default partition is NULL.

mod classes;
mod constant;
mod graph;
mod input;

use super::glob::{Glob, LikeDialect};
use super::tree::{self, Junction, Literal, Node, Op, Test};
use super::{Error, MAX_LENGTH, MAX_TERMS, check_limit};
use graph::{Graph, Item, build_unsupported_error};
use input::build_decode_error;

/// Every error is [`Error::Undecodable`], even an exceeded limit, so that Hive falls back to client-side pruning.
pub(super) fn decode(bytes: &[u8]) -> Result<Node, Error> {
    let result = check_limit(bytes.len(), MAX_LENGTH, "bytes").and_then(|()| {
        let mut decoder = Decoder { graph: &Graph::read(bytes)?, term_count: 0, text_length: 0 };
        decoder.decode_predicate()
    });
    result.map_err(|error| match error {
        Error::Undecodable(_) => error,
        other => build_decode_error(other.to_string()),
    })
}

enum Expression<'a> {
    /// The class of a function, and its arguments.
    Call(&'a str, &'a [Item]),
    Column(Column<'a>),
    Constant(&'a Item),
}

#[derive(Clone, Copy)]
struct Column<'a> {
    name: &'a str,
    /// The Hive type, without a length or precision.
    kind: &'a str,
}

/// An AND or OR whose operands are being decoded.
struct NestingLevel<'a> {
    junction: Junction,
    negated: bool,
    operands: std::slice::Iter<'a, Item>,
    decoded_operands: Vec<Node>,
}

/// The decoding state. Objects may be shared or cyclic, so the size of the result is counted and limited during
/// decoding.
struct Decoder<'a> {
    graph: &'a Graph,
    term_count: usize,
    text_length: usize,
}

impl<'a> Decoder<'a> {
    fn decode_predicate(&mut self) -> Result<Node, Error> {
        let build_level = |junction: Junction, negated, operands: &'a [Item]| NestingLevel {
            junction: junction.negated_if(negated),
            negated,
            operands: operands.iter(),
            decoded_operands: Vec::new(),
        };
        let mut enclosing_levels: Vec<NestingLevel> = Vec::new();
        let mut level = build_level(Junction::And, false, std::slice::from_ref(&self.graph.root));
        loop {
            let Some(operand) = level.operands.next() else {
                let node = Node::group(level.junction, level.decoded_operands).check_height()?;
                let Some(outer_level) = enclosing_levels.pop() else {
                    return Ok(node);
                };
                level = outer_level;
                level.decoded_operands.push(node);
                continue;
            };
            let negated = level.negated;
            let inner_level = match self.decode_expression(operand)? {
                Expression::Call("GenericUDFOPAnd", operands @ [_, _, ..]) => {
                    build_level(Junction::And, negated, operands)
                }
                Expression::Call("GenericUDFOPOr", operands @ [_, _, ..]) => {
                    build_level(Junction::Or, negated, operands)
                }
                Expression::Call("GenericUDFOPNot", operands @ [_]) => build_level(Junction::And, !negated, operands),
                condition => {
                    level.decoded_operands.push(self.decode_condition(condition, negated)?);
                    continue;
                }
            };
            enclosing_levels.push(std::mem::replace(&mut level, inner_level));
        }
    }

    fn decode_condition(&mut self, condition: Expression<'a>, negated: bool) -> Result<Node, Error> {
        let (function, arguments) = match condition {
            Expression::Call(function, arguments) => (function, arguments),
            Expression::Constant(Item::Boolean(flag)) => {
                return Ok(Node::constant(*flag != negated));
            }
            Expression::Constant(_) => return Err(build_decode_error("it contains NULL")),
            Expression::Column(key) => {
                let true_literal = self.decode_value(&Item::Boolean(true), key)?;
                return Ok(Node::test(key.name, Test::Compare(Op::Eq, true_literal), negated));
            }
        };
        match (function, arguments) {
            ("GenericUDFOPNull", [key]) => Ok(build_null_test(self.decode_column(key)?, negated)),
            ("GenericUDFOPNotNull", [key]) => Ok(build_null_test(self.decode_column(key)?, !negated)),
            ("GenericUDFOPEqualNS", [left, right]) => self.decode_null_safe_equality(left, right, negated),
            ("GenericUDFOPNotEqualNS", [left, right]) => self.decode_null_safe_equality(left, right, !negated),
            ("GenericUDFIn", [keys, rows @ ..]) => self.decode_in_list(keys, rows, negated),
            ("GenericUDFBetween", [invert_flag, key, low, high]) => {
                let Expression::Constant(Item::Boolean(is_inverted)) = self.decode_expression(invert_flag)? else {
                    return Err(build_unsupported_error(function));
                };
                let key = self.decode_column(key)?;
                let (low, high) = (self.decode_literal(low, key)?, self.decode_literal(high, key)?);
                let node = tree::build_between(key.name, low, high, negated != *is_inverted);
                Ok(exclude_null(key, node))
            }
            ("org.apache.hadoop.hive.ql.udf.UDFLike", [key, pattern]) => self.decode_like(key, pattern, negated),
            (_, [left, right]) => {
                let (key, op, literal) = self.decode_comparison(left, parse_operator(function)?, right)?;
                let node = Node::test(key.name, Test::Compare(op, literal), negated);
                // Hive interprets equality with the default partition's name as IS NULL.
                let is_equality = op == if negated { Op::Ne } else { Op::Eq };
                Ok(if is_equality { node } else { exclude_null(key, node) })
            }
            _ => Err(build_unsupported_error(function)),
        }
    }

    /// Decodes a key and a constant in either order, and mirrors `op` if the constant comes first.
    fn decode_comparison(
        &mut self,
        left: &'a Item,
        op: Op,
        right: &'a Item,
    ) -> Result<(Column<'a>, Op, Literal), Error> {
        let (key, op, constant) = match self.decode_expression(left)? {
            Expression::Column(key) => (key, op, right),
            _ => (self.decode_column(right)?, op.swap_operands(), left),
        };
        Ok((key, op, self.decode_literal(constant, key)?))
    }

    fn decode_null_safe_equality(&mut self, left: &'a Item, right: &'a Item, is_negated: bool) -> Result<Node, Error> {
        let (key, op, literal) = self.decode_comparison(left, Op::Eq, right)?;
        let node = Node::test(key.name, Test::Compare(op, literal), is_negated);
        let null_test = is_negated.then(|| build_null_test(key, false));
        Ok(Node::group(Junction::Or, null_test.into_iter().chain([node])))
    }

    fn decode_like(&mut self, key: &'a Item, pattern: &'a Item, negated: bool) -> Result<Node, Error> {
        let key = self.decode_column(key)?;
        match (key.kind, self.decode_literal(pattern, key)?) {
            // Hive's own LIKE has no escape for the backslash.
            ("string" | "varchar", Literal::Text(pattern)) if !pattern.contains(r"\\") => {
                let test = Test::Like { glob: Glob::from_like(&pattern, LikeDialect::Sql), negated };
                Ok(exclude_null(key, Node::test(key.name, test, false)))
            }
            _ => Err(build_decode_error(format!(
                "LIKE needs a string key and no escaped backslash, on the {:.40} key {:.200}",
                key.kind, key.name
            ))),
        }
    }

    fn decode_in_list(&mut self, keys: &'a Item, rows: &'a [Item], negated: bool) -> Result<Node, Error> {
        let keys = match self.decode_expression(keys)? {
            Expression::Call("GenericUDFStruct", keys @ [_, ..]) if !negated => keys,
            _ => std::slice::from_ref(keys),
        };
        let keys = keys.iter().map(|key| self.decode_column(key));
        let keys = keys.collect::<Result<Vec<_>, _>>()?;
        let rows = rows.iter().map(|row| self.decode_row(row, &keys));
        let rows = rows.collect::<Result<_, _>>()?;
        let names: Vec<String> = keys.iter().map(|key| key.name.to_owned()).collect();
        let node = tree::build_in_list(&names, rows, negated);
        Ok(if negated { exclude_null(keys[0], node) } else { node })
    }

    /// Decodes one `row` of an IN list: a constant, a call of `struct`, or a constant struct.
    fn decode_row(&mut self, row: &'a Item, keys: &[Column]) -> Result<Vec<Literal>, Error> {
        let (values, are_expressions) = match self.decode_expression(row)? {
            Expression::Call("GenericUDFStruct", values) => (values, true),
            Expression::Constant(value) => match self.graph.get_object(value) {
                ("ArrayList", values) => (values, false),
                _ => (std::slice::from_ref(value), false),
            },
            _ => return Err(build_decode_error("its IN list is not constant")),
        };
        if values.len() != keys.len() {
            let (value_count, key_count) = (values.len(), keys.len());
            return Err(build_decode_error(format!(
                "a row of its IN list has {value_count} values, expected {key_count}"
            )));
        }
        let literals = values.iter().zip(keys).map(|(value, &key)| match are_expressions {
            true => self.decode_literal(value, key),
            false => self.decode_value(value, key),
        });
        literals.collect()
    }

    fn decode_column(&mut self, item: &'a Item) -> Result<Column<'a>, Error> {
        match self.decode_expression(item)? {
            Expression::Column(key) => Ok(key),
            other => Err(other.build_operand_error()),
        }
    }

    fn decode_literal(&mut self, item: &'a Item, key: Column) -> Result<Literal, Error> {
        match self.decode_expression(item)? {
            Expression::Constant(value) => self.decode_value(value, key),
            other => Err(other.build_operand_error()),
        }
    }

    fn decode_value(&mut self, value: &Item, key: Column) -> Result<Literal, Error> {
        let text = constant::format_literal(self.graph, value, key.kind)?;
        self.count_term(key.name.len() + text.len())?;
        Ok(Literal::Text(text))
    }

    fn decode_expression(&mut self, item: &'a Item) -> Result<Expression<'a>, Error> {
        let graph = self.graph;
        self.count_term(0)?;
        match graph.get_object(item) {
            ("ExprNodeConstantDesc", [_, value]) => Ok(Expression::Constant(value)),
            ("ExprNodeColumnDesc", [Item::Text(name), .., kind]) => match graph.get_object(kind) {
                (_, [.., Item::Text(kind)]) => {
                    self.count_term(name.len())?;
                    Ok(Expression::Column(Column { name, kind }))
                }
                _ => Err(build_decode_error(format!("the type of the key {name:.200} is not primitive"))),
            },
            ("ExprNodeGenericFuncDesc", [arguments, function, ..]) => {
                let function = match graph.get_object(function) {
                    ("GenericUDFBridge", [_, Item::Text(class), _]) => class,
                    (class, _) => class,
                };
                Ok(Expression::Call(function, graph.get_object(arguments).1))
            }
            (class, _) => Err(build_decode_error(format!("expected an expression, found the class `{class:.200}`"))),
        }
    }

    fn count_term(&mut self, text_length: usize) -> Result<(), Error> {
        self.term_count += 1;
        self.text_length += text_length;
        check_limit(self.term_count, MAX_TERMS, "terms")?;
        check_limit(self.text_length, MAX_LENGTH, "bytes")
    }
}

impl Expression<'_> {
    fn build_operand_error(&self) -> Error {
        match self {
            Expression::Call(function, _) => build_unsupported_error(function),
            _ => build_decode_error("it does not compare a key with a constant"),
        }
    }
}

fn parse_operator(function: &str) -> Result<Op, Error> {
    match function {
        "GenericUDFOPEqual" => Ok(Op::Eq),
        "GenericUDFOPNotEqual" => Ok(Op::Ne),
        "GenericUDFOPLessThan" => Ok(Op::Lt),
        "GenericUDFOPEqualOrLessThan" => Ok(Op::Le),
        "GenericUDFOPGreaterThan" => Ok(Op::Gt),
        "GenericUDFOPEqualOrGreaterThan" => Ok(Op::Ge),
        _ => Err(build_unsupported_error(function)),
    }
}

fn build_null_test(key: Column, negated: bool) -> Node {
    Node::test(key.name, Test::IsNull { negated }, false)
}

/// Prevents a test on a string key from treating the default partition's name as a value.
fn exclude_null(key: Column, node: Node) -> Node {
    Node::group(Junction::And, [build_null_test(key, true), node])
}
