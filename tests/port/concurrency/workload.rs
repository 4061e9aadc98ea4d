//! The random operations of a client. Each returns `None` if one of its calls is not acknowledged.

use std::fs;
use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::Duration;

use skep::wire::calls;
use skep::wire::hive::*;

use super::history::{Change, Interval, Marker};
use super::names::*;
use super::reads::{build_privilege_object, get_directory};
use super::session::Session;
use crate::support::locks::build_lock_call;
use crate::support::{build_partition, build_table};

type Operation = fn(&mut Session) -> Option<()>;

/// The operations, each with its relative frequency.
const OPERATIONS: [(usize, Operation); 14] = [
    (6, |session| {
        let database = session.random.choose_item(&TEMPORARY_DATABASES);
        create_database(session, database)
    }),
    (3, drop_database),
    (10, |session| {
        let table = session.random.choose_item(&TEMPORARY_TABLES);
        create_table(session, table)
    }),
    (3, drop_table),
    (12, rename_table),
    (6, increment_counter),
    (5, increment_locked_counter),
    (10, add_partition),
    (5, drop_partition),
    (5, add_foreign_key),
    (3, grant_privilege),
    (3, fire_events),
    (12, read_listing),
    (4, read_log),
];

/// The difference between the initial counters of two tables, so that a compare-and-swap matches only one table.
const COUNTER_RANGE: u64 = 1_000_000;
const MAX_LOCK_POLLS: usize = 20;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(10);

pub fn create_permanent_objects(session: &mut Session) {
    for database in PERMANENT_DATABASES {
        create_database(session, database).unwrap();
    }
    for table in [PERMANENT_TABLES[0], PERMANENT_TABLES[2], LOCKED_TABLE] {
        create_table(session, table).unwrap();
    }
}

pub fn run_operations(session: &mut Session) {
    let operations = OPERATIONS.into_iter().flat_map(|(weight, operation)| std::iter::repeat_n(operation, weight));
    let operations = Vec::from_iter(operations);
    while !session.run.is_stopped.load(Ordering::Relaxed) {
        let operation = session.random.choose_item(&operations);
        operation(session);
        // A read of the log makes the server number the events. Most writes are not followed by a read, so that several
        // events are numbered together.
        if session.random.generate_below(12) == 0 {
            read_log(session);
        }
    }
}

/// Returns a random existing table from `names`.
fn choose_table(session: &mut Session, names: &[&str]) -> Option<String> {
    let mut tables = session.list_table_metas()?;
    tables.retain(|table| names.contains(&table.as_str()));
    (!tables.is_empty()).then(|| session.random.choose_item(&tables).clone())
}

fn choose_unlocked_table(session: &mut Session) -> Option<String> {
    choose_table(session, &[&PERMANENT_TABLES[..], &TEMPORARY_TABLES].concat())
}

fn create_database(session: &mut Session, name: &str) -> Option<()> {
    let database = Database { name: name.into(), ..Default::default() };
    session.write(&calls::CreateDatabase { database }, vec![Change::CreateDatabase(name.into())])
}

fn drop_database(session: &mut Session) -> Option<()> {
    let name = session.random.choose_item(&TEMPORARY_DATABASES).to_string();
    let cascade = session.random.generate_below(4) > 0;
    let call = calls::DropDatabase { name: name.clone(), delete_data: true, cascade };
    session.write(&call, vec![Change::DropDatabase(name)])
}

fn create_table(session: &mut Session, name: &str) -> Option<()> {
    let tag = session.run.allocate_tag();
    let counter = tag * COUNTER_RANGE;
    let mut table = Table { owner: Some(tag.to_string()), ..build_table(name, "id int", "p string") };
    table.parameters.insert("counter".into(), counter.to_string());
    let ((db_name, table_name), column_name, pk_name) = (split_name(name), "id".into(), tag.to_string());
    let primary_keys =
        vec![SqlPrimaryKey { db_name, table_name, column_name, key_seq: 1, pk_name, ..Default::default() }];
    let changes = vec![
        Change::CreateTable { table: name.into(), tag, counter },
        Change::AddPrimaryKey { table: name.into(), tag },
    ];
    session.write(&calls::CreateTableWithConstraints { table, primary_keys, ..Default::default() }, changes)
}

fn drop_table(session: &mut Session) -> Option<()> {
    let table = choose_table(session, &TEMPORARY_TABLES)?;
    let (db_name, table_name) = split_name(&table);
    session.write(&calls::DropTable { db_name, table_name, delete_data: true }, vec![Change::DropTable(table)])
}

fn rename_table(session: &mut Session) -> Option<()> {
    let old_name = choose_unlocked_table(session)?;
    let names: &[&str] = if PERMANENT_TABLES.contains(&&*old_name) { &PERMANENT_TABLES } else { &TEMPORARY_TABLES };
    let is_same_database = session.random.generate_below(2) == 0;
    let is_candidate =
        |name: &&&str| **name != old_name && (split_name(name).0 == split_name(&old_name).0) == is_same_database;
    let new_names = Vec::from_iter(names.iter().filter(is_candidate));
    let new_name = session.random.choose_item(&new_names);
    alter_table(session, if is_same_database { "rename" } else { "rename across databases" }, &old_name, new_name)
}

fn increment_counter(session: &mut Session) -> Option<()> {
    let table = choose_unlocked_table(session)?;
    alter_table(session, "conditional alter", &table, &table)
}

/// Reads the table, and writes it with an incremented counter and a new owner. Except for `LOCKED_TABLE`, the write is
/// conditional on the counter.
fn alter_table(session: &mut Session, operation: &'static str, old_name: &str, new_name: &str) -> Option<()> {
    let mut table = session.get_table(old_name)?;
    let old_counter = table.parameters["counter"].clone();
    let (tag, counter) = (session.run.allocate_tag(), old_counter.parse::<u64>().unwrap() + 1);
    table.parameters.insert("counter".into(), counter.to_string());
    table.owner = Some(tag.to_string());
    (table.db_name, table.table_name) = split_name(new_name);
    let mut context = EnvironmentContext::default();
    if old_name != LOCKED_TABLE {
        context.properties.insert("expected_parameter_key".into(), "counter".into());
        context.properties.insert("expected_parameter_value".into(), old_counter);
    }
    let (db_name, table_name) = split_name(old_name);
    let call = calls::AlterTableWithEnvironmentContext { db_name, table_name, table, context };
    let change = Change::AlterTable { old_name: old_name.into(), table: new_name.into(), tag, counter };
    session.send_call(operation, &call, vec![change]).1.ok()
}

fn increment_locked_counter(session: &mut Session) -> Option<()> {
    // Any two of these scopes conflict.
    let database = split_name(LOCKED_TABLE).0;
    let scopes: [&[&str]; 3] = [&[LOCKED_TABLE], &[&database], &[PERMANENT_TABLES[0], LOCKED_TABLE]];
    let user = session.run.allocate_tag().to_string();
    let lock_call = build_lock_call(session.random.choose_item(&scopes), &user);
    let unlock_result = session.call(&lock_call).and_then(|lock| {
        if wait_for_lock(session, &lock) {
            let start = session.run.get_time();
            alter_table(session, "alter under a lock", LOCKED_TABLE, LOCKED_TABLE);
            let hold = Interval { start, end: session.run.get_time() };
            session.run.history.lock().lock_holds.push(hold);
        }
        session.call(&calls::Unlock { request: UnlockRequest { lock_id: lock.lock_id } })
    });
    if unlock_result.is_none() {
        session.run.abandoned_lock_users.lock().insert(user);
    }
    unlock_result
}

/// Returns whether `lock` is granted within `MAX_LOCK_POLLS`.
fn wait_for_lock(session: &mut Session, lock: &LockResponse) -> bool {
    if lock.state == LockState::ACQUIRED {
        return true;
    }
    release_abandoned_locks(session);
    let call = calls::CheckLock { request: CheckLockRequest { lock_id: lock.lock_id, txn_id: None } };
    (0..MAX_LOCK_POLLS).any(|_| {
        sleep(LOCK_POLL_INTERVAL);
        session.call(&call).is_some_and(|lock| lock.state == LockState::ACQUIRED)
    })
}

/// Releases the locks of failed calls. A short lock timeout would also release them, but could expire a lock that is in
/// use.
fn release_abandoned_locks(session: &mut Session) -> Option<()> {
    for lock in session.call(&calls::ShowLocks::default())?.locks {
        if session.run.abandoned_lock_users.lock().contains(&lock.user) {
            session.call(&calls::Unlock { request: UnlockRequest { lock_id: lock.lock_id } })?;
        }
    }
    Some(())
}

fn choose_reused_value(session: &mut Session) -> String {
    session.random.choose_item(&["a", "b"]).to_string()
}

fn add_partition(session: &mut Session) -> Option<()> {
    let (table, tag) = (choose_unlocked_table(session)?, session.run.allocate_tag());
    // A partition with a unique value is only dropped with its table.
    let value = if session.random.generate_below(3) == 0 { tag.to_string() } else { choose_reused_value(session) };
    let mut partition = build_partition(&build_table(&table, "id int", "p string"), &[&value]);
    partition.parameters.insert("tag".into(), tag.to_string());
    let partition_name = format!("{table}/{value}");
    let partition =
        session.write(&calls::AddPartition { partition }, vec![Change::AddPartition { table, value, tag }])?;
    // The write fails if a concurrent drop or rename has moved the directory.
    fs::write(get_directory(&partition).join(tag.to_string()), "").ok()?;
    let marker = Marker { tag, partition: partition_name, written_at: session.run.get_time() };
    session.run.history.lock().markers.push(marker);
    Some(())
}

fn drop_partition(session: &mut Session) -> Option<()> {
    let (table, value) = (choose_unlocked_table(session)?, choose_reused_value(session));
    let (db_name, table_name) = split_name(&table);
    let call = calls::DropPartition { db_name, table_name, values: vec![value.clone()], delete_data: true };
    session.write(&call, vec![Change::DropPartition { table, value }]).map(drop)
}

fn add_foreign_key(session: &mut Session) -> Option<()> {
    let (table, parent) = (choose_unlocked_table(session)?, choose_unlocked_table(session)?);
    let tag = session.run.allocate_tag();
    let mut key = SqlForeignKey { fk_name: tag.to_string(), key_seq: 1, ..Default::default() };
    ((key.fktable_db, key.fktable_name), key.fkcolumn_name) = (split_name(&table), "id".into());
    ((key.pktable_db, key.pktable_name), key.pkcolumn_name) = (split_name(&parent), "id".into());
    let call = calls::AddForeignKey { request: AddForeignKeyRequest { foreign_key_cols: vec![key] } };
    session.write(&call, vec![Change::AddForeignKey { table, parent, tag }])
}

fn grant_privilege(session: &mut Session) -> Option<()> {
    let (table, tag) = (choose_unlocked_table(session)?, session.run.allocate_tag());
    let grant = HiveObjectPrivilege {
        hive_object: Some(build_privilege_object(&table)),
        principal_name: tag.to_string(),
        principal_type: Some(PrincipalType::USER),
        grant_info: Some(PrivilegeGrantInfo { privilege: "SELECT".into(), ..Default::default() }),
        authorizer: None,
    };
    session.call(&calls::GrantPrivileges { privileges: PrivilegeBag { privileges: vec![grant] } })?;
    session.run.history.lock().permanent_grants.extend(PERMANENT_TABLES.contains(&&*table).then_some(tag));
    Some(())
}

fn fire_events(session: &mut Session) -> Option<()> {
    let table = choose_unlocked_table(session)?;
    let tags = Vec::from_iter((0..=session.random.generate_below(3)).map(|_| session.run.allocate_tag()));
    let build_insert = |tag: &u64| InsertEventRequestData { files_added: vec![tag.to_string()], ..Default::default() };
    let (db_name, table_name) = split_name(&table);
    let request = FireEventRequest {
        successful: true,
        data: FireEventRequestData::InsertDatas(tags.iter().map(build_insert).collect()),
        db_name: Some(db_name),
        table_name: Some(table_name),
        ..Default::default()
    };
    let changes = Vec::from_iter(tags.into_iter().map(|tag| Change::Insert { table: table.clone(), tag }));
    let event_ids = session.write(&calls::FireListenerEvent { request }, changes.clone())?.event_ids;
    assert_eq!(event_ids.len(), changes.len());
    session.run.history.lock().returned_event_ids.extend(event_ids.into_iter().zip(changes));
    Some(())
}

fn read_listing(session: &mut Session) -> Option<()> {
    let table = *session.random.choose_item(&[&PERMANENT_TABLES[..], &TEMPORARY_TABLES].concat());
    match session.random.generate_below(8) {
        0 => session.list_databases().map(drop),
        1 | 2 => session.list_table_names(&split_name(table).0).map(drop),
        3..=5 => session.list_partition_names(table).map(drop),
        _ => session.list_foreign_keys(table).map(drop),
    }
}

fn read_log(session: &mut Session) -> Option<()> {
    if session.random.generate_below(2) == 0 {
        return session.read_last_event_id();
    }
    // Begin before the last id, so that the ranges of different readers overlap.
    let after_id = (session.run.last_event_id.load(Ordering::Relaxed) - 2).max(0);
    session.read_events(after_id, 50).map(drop)
}
