//! Parses notification events. Their messages embed objects as Thrift JSON, which has field ids as keys.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;
use skep::wire::hive::NotificationEvent;

use super::history::{Change, Event};

pub fn parse_event(event: &NotificationEvent) -> Event {
    let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one((event.event_time, &event.message));
    Event { id: event.event_id, change: parse_change(event), digest }
}

fn parse_change(event: &NotificationEvent) -> Change {
    let message: Value = serde_json::from_str(&event.message).unwrap();
    let get_text = |value: &Value| value.as_str().unwrap_or_else(|| panic!("a field is missing: {event:?}")).to_owned();
    let get_number = |value: &Value| get_text(value).parse::<u64>().unwrap();
    let parse_object = |value: &Value| serde_json::from_str::<Value>(&get_text(value)).unwrap();
    // The owner is the tag, and the counter is a property.
    let parse_table = |value: &Value| {
        let table = parse_object(value);
        (get_number(&table["3"]["str"]), get_number(&table["9"]["map"][3]["counter"]))
    };
    let database = event.db_name.clone().unwrap();
    let table = format!("{database}.{}", event.table_name.as_deref().unwrap_or_default());
    match event.event_type.as_str() {
        "CREATE_DATABASE" => Change::CreateDatabase(database),
        "DROP_DATABASE" => Change::DropDatabase(database),
        "CREATE_TABLE" => {
            let (tag, counter) = parse_table(&message["tableObjJson"]);
            Change::CreateTable { table, tag, counter }
        }
        "ALTER_TABLE" => {
            let (tag, counter) = parse_table(&message["tableObjAfterJson"]);
            let old_name = format!("{}.{}", get_text(&message["db"]), get_text(&message["table"]));
            Change::AlterTable { old_name, table, tag, counter }
        }
        "DROP_TABLE" => Change::DropTable(table),
        "ADD_PARTITION" => {
            let tag = get_number(&parse_object(&message["partitionListJson"][0])["7"]["map"][3]["tag"]);
            Change::AddPartition { table, value: get_text(&message["partitions"][0]["p"]), tag }
        }
        "DROP_PARTITION" => Change::DropPartition { table, value: get_text(&message["partitions"][0]["p"]) },
        "ADD_PRIMARYKEY" => {
            let tag = get_number(&parse_object(&message["primaryKeyListJson"][0])["5"]["str"]);
            Change::AddPrimaryKey { table, tag }
        }
        "ADD_FOREIGNKEY" => {
            let key = parse_object(&message["foreignKeyListJson"][0]);
            let parent = format!("{}.{}", get_text(&key["1"]["str"]), get_text(&key["2"]["str"]));
            Change::AddForeignKey { table, parent, tag: get_number(&key["10"]["str"]) }
        }
        "INSERT" => {
            let tag = get_number(&message["files"][0]);
            assert_eq!(message["table"].as_str(), event.table_name.as_deref(), "{event:?} embeds another table");
            Change::Insert { table, tag }
        }
        _ => panic!("no operation causes {event:?}"),
    }
}
