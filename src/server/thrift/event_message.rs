//! Serializes a notification event's message in the JSON format of Hive's `JSONMessageDeserializer`.

use serde_json::{Map, Value, json};

use crate::catalog::{Event, Result};
use crate::store::ChangeRow;
use crate::wire::Codec;
use crate::wire::hive::{ChangeDetail, Partition};
use crate::wire::json::to_json;

pub const FORMAT: &str = "json-0.2";

/// The maximum size of a message. Thrift's clients reject a reply over 100 MiB by default, so a larger event would
/// block them from reading later events.
const MAX_MESSAGE_BYTES: usize = 96 << 20;

/// Encodes `value` as a string of Thrift JSON, which is how a message embeds an object.
fn encode_object<T: Codec>(value: Option<&T>) -> Result<Value> {
    Ok(value.map(to_json).transpose()?.into())
}

fn encode_objects<T: Codec>(values: Option<&Vec<T>>) -> Result<Value> {
    Ok(values.into_iter().flatten().map(to_json).collect::<Result<Vec<_>, _>>()?.into())
}

/// Renders the message of `event`. To stay within `MAX_MESSAGE_BYTES`, the message omits the partitions' columns, or
/// all objects if it is still too large. Format 2 stored up to 1,000 partitions in one event, whatever their size.
pub fn render_message(Event { id, time, row, detail }: &mut Event) -> Result<String> {
    let mut header = json!({ "server": "", "servicePrincipal": "", "db": row.database, "timestamp": *time });
    if let Some(table) = &detail.table {
        header = merge_fields(header, json!({ "table": table.table_name, "tableType": table.table_type }));
    }
    let render_within_limit = |detail: &ChangeDetail| -> Result<_> {
        let message = merge_fields(header.clone(), build_action_fields(row, detail)?).to_string();
        Ok((message.len() <= MAX_MESSAGE_BYTES).then_some(message))
    };
    if !has_oversized_columns(row, detail)?
        && let Some(message) = render_within_limit(detail)?
    {
        return Ok(message);
    }
    let partitions = detail.partitions.iter_mut().chain(&mut detail.old_partition);
    partitions.flat_map(|partition| &mut partition.sd).for_each(|descriptor| descriptor.cols = Vec::new());
    let message = render_within_limit(detail)?;
    let omitted_part = if message.is_some() { "partitions' columns" } else { "objects" };
    tracing::warn!("the message of event {id} exceeds {MAX_MESSAGE_BYTES} bytes, so it omits its {omitted_part}");
    Ok(message.unwrap_or_else(|| header.to_string()))
}

fn merge_fields(mut object: Value, fields: Value) -> Value {
    if let (Value::Object(object), Value::Object(fields)) = (&mut object, fields) {
        object.extend(fields);
    }
    object
}

/// Returns whether the columns of added partitions alone exceed `MAX_MESSAGE_BYTES`. Repeated columns are rendered once.
fn has_oversized_columns(row: &ChangeRow, ChangeDetail { partitions, .. }: &ChangeDetail) -> Result<bool> {
    if row.action != "ADD_PARTITION" || partitions.len() < 2 {
        return Ok(false);
    }
    let columns = Vec::from_iter(partitions.iter().filter_map(|partition| Some(&partition.sd.as_ref()?.cols)));
    let mut byte_count = 0;
    for run in columns.chunk_by(|left, right| left == right) {
        byte_count += encode_object(Some(run[0]))?.to_string().len() * run.len();
    }
    Ok(byte_count > MAX_MESSAGE_BYTES)
}

fn build_action_fields(row: &ChangeRow, detail: &ChangeDetail) -> Result<Value> {
    let encode_table = || encode_object(detail.table.as_ref());
    let keys = detail.table.iter().flat_map(|table| &table.partition_keys);
    let build_spec = |partition: &Partition| -> Map<_, _> {
        keys.clone().zip(&partition.values).map(|(key, value)| (key.name.clone(), value.as_str().into())).collect()
    };
    let specs: Vec<_> = detail.partitions.iter().map(build_spec).collect();
    let constraints = detail.constraints.clone().unwrap_or_default();
    let is_truncate_op = detail.truncated.to_string();
    Ok(match row.action {
        "CREATE_CATALOG" | "DROP_CATALOG" => json!({ "catalog": row.catalog }),
        "ALTER_CATALOG" => json!({
            "catObjBeforeJson": encode_object(detail.old_catalog.as_ref())?,
            "catObjAfterJson": encode_object(detail.catalog.as_ref())?,
        }),
        "CREATE_DATABASE" | "DROP_DATABASE" => json!({ "dbJson": encode_object(detail.database.as_ref())? }),
        "ALTER_DATABASE" => json!({
            "dbObjBeforeJson": encode_object(detail.old_database.as_ref())?,
            "dbObjAfterJson": encode_object(detail.database.as_ref())?,
        }),
        "CREATE_TABLE" => json!({ "tableObjJson": encode_table()?, "files": [] }),
        // As in Hive, the message has the table's old name, and the event has its new name.
        "ALTER_TABLE" => json!({
            "db": detail.old_table.as_ref().map(|table| &table.db_name),
            "table": detail.old_table.as_ref().map(|table| &table.table_name),
            "tableObjBeforeJson": encode_object(detail.old_table.as_ref())?,
            "tableObjAfterJson": encode_table()?,
            "isTruncateOp": is_truncate_op,
        }),
        "DROP_TABLE" => json!({ "tableObjJson": encode_table()? }),
        "ADD_PARTITION" => json!({
            "tableObjJson": encode_table()?,
            "partitions": specs,
            "partitionListJson": encode_objects(Some(&detail.partitions))?,
            "partitionFiles": [],
        }),
        "ALTER_PARTITION" => json!({
            "tableObjJson": encode_table()?,
            "keyValues": detail.old_partition.as_ref().map(build_spec),
            "partitionObjBeforeJson": encode_object(detail.old_partition.as_ref())?,
            "partitionObjAfterJson": encode_object(detail.partitions.first())?,
            "isTruncateOp": is_truncate_op,
        }),
        "DROP_PARTITION" => json!({ "tableObjJson": encode_table()?, "partitions": specs }),
        "INSERT" => {
            let insert = detail.insert.clone().unwrap_or_default();
            json!({
                "tableObjJson": encode_table()?,
                "ptnObjJson": encode_object(detail.partitions.first())?,
                "replace": insert.replace.unwrap_or(true).to_string(),
                "files": insert.files_added,
            })
        }
        "RELOAD" => {
            json!({ "tableObjJson": encode_table()?, "ptnObjJson": encode_object(detail.partitions.first())?, "refreshEvent": "true" })
        }
        "CREATE_FUNCTION" => json!({ "functionObjJson": encode_object(detail.function.as_ref())? }),
        "DROP_FUNCTION" => json!({ "functionName": detail.function.as_ref().map(|function| &function.function_name) }),
        "ADD_PRIMARYKEY" => json!({ "primaryKeyListJson": encode_objects(constraints.primary_keys.as_ref())? }),
        "ADD_FOREIGNKEY" => json!({ "foreignKeyListJson": encode_objects(constraints.foreign_keys.as_ref())? }),
        "ADD_UNIQUECONSTRAINT" => {
            json!({ "uniqueConstraintListJson": encode_objects(constraints.unique_constraints.as_ref())? })
        }
        "ADD_NOTNULLCONSTRAINT" => {
            json!({ "notNullConstraintListJson": encode_objects(constraints.not_null_constraints.as_ref())? })
        }
        "ADD_DEFAULTCONSTRAINT" => {
            json!({ "defaultConstraintListJson": encode_objects(constraints.default_constraints.as_ref())? })
        }
        "ADD_CHECKCONSTRAINT" => {
            json!({ "checkConstraintListJson": encode_objects(constraints.check_constraints.as_ref())? })
        }
        "DROP_CONSTRAINT" => {
            json!({ "dbName": row.database, "tableName": row.table, "constraintName": detail.names.first() })
        }
        _ => json!({}),
    })
}
