//! Compares the store with an in-memory model, on the backend under test. The generated names contain characters that
//! databases handle differently: NUL, its escape bytes, mixed case, punctuation and non-ASCII text.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use skep::store::{
    EntryKind, Error, Id, LockSet, PartitionRow, ReadTxn, Store, TableColumns, TableRow, TxnOutcome, Workload, WriteTxn,
};
use tempfile::TempDir;

use crate::support::create_postgres_store;

const KIND: EntryKind = EntryKind::Function;

type Rows = Vec<(String, i64)>;

/// A store operation. Each `i64` represents all the non-key columns of a row.
#[derive(Clone, Debug)]
enum Step {
    PutEntry(String, i64),
    DeleteEntry(String),
    ListEntries {
        prefix: String,
    },
    /// Puts the given number of partitions, whose names share a prefix.
    PutPartitions(String, i64, usize),
    DeletePartition(String),
    Scan {
        start: String,
        end: Option<String>,
        limit: usize,
    },
    LookUp(Vec<String>),
    PutTable(String, i64),
    DropTable(String),
    ListTables,
}

fn build_step_strategy() -> impl Strategy<Value = Step> {
    let build_name_strategy = || "[\0\u{1}\u{2}aB_ /é🐝]{0,2}";
    let build_number_strategy = || prop_oneof![any::<i64>(), Just(i64::MIN), Just(i64::MAX)];
    let count_strategy = prop_oneof![6 => Just(1), 1 => 120..300usize];
    prop_oneof![
        (build_name_strategy(), build_number_strategy()).prop_map(|(name, number)| Step::PutEntry(name, number)),
        build_name_strategy().prop_map(Step::DeleteEntry),
        build_name_strategy().prop_map(|prefix| Step::ListEntries { prefix }),
        (build_name_strategy(), build_number_strategy(), count_strategy)
            .prop_map(|(name, number, partition_count)| Step::PutPartitions(name, number, partition_count)),
        build_name_strategy().prop_map(|name| Step::DeletePartition(name + "0")),
        (build_name_strategy(), any::<bool>(), build_name_strategy(), 1..400usize)
            .prop_map(|(start, has_end, end, limit)| Step::Scan { start, end: has_end.then_some(end), limit }),
        vec(build_name_strategy().prop_map(|name| name + "0"), 0..300).prop_map(Step::LookUp),
        (build_name_strategy(), build_number_strategy()).prop_map(|(name, number)| Step::PutTable(name, number)),
        build_name_strategy().prop_map(Step::DropTable),
        Just(Step::ListTables),
    ]
}

#[derive(Clone, Default)]
struct Model {
    entries: BTreeMap<String, i64>,
    partitions: BTreeMap<String, i64>,
    tables: BTreeMap<String, i64>,
}

impl Model {
    fn apply(&mut self, step: &Step) -> Rows {
        let clone_rows = |rows: &BTreeMap<String, i64>| rows.clone().into_iter();
        match step.clone() {
            Step::PutEntry(name, number) => self.entries.extend([(name, number)]),
            Step::DeleteEntry(name) => return Vec::from_iter(self.entries.remove(&name).map(|_| (name, 0))),
            Step::ListEntries { prefix } => {
                return clone_rows(&self.entries).filter(|row| row.0.starts_with(&prefix)).collect();
            }
            Step::PutPartitions(name, number, partition_count) => {
                self.partitions.extend((0..partition_count).map(|index| (format!("{name}{index}"), number)));
            }
            Step::DeletePartition(name) => self.partitions.retain(|other, _| *other != name),
            Step::Scan { start, end, limit } => {
                let is_in_range = |name: &String| *name >= start && end.as_ref().is_none_or(|end| name < end);
                return clone_rows(&self.partitions).filter(|row| is_in_range(&row.0)).take(limit).collect();
            }
            Step::LookUp(names) => {
                return names
                    .into_iter()
                    .filter_map(|name| self.partitions.get(&name).map(|number| (name, *number)))
                    .collect();
            }
            Step::PutTable(name, number) => self.tables.extend([(name, number)]),
            Step::DropTable(name) => self.tables.retain(|other, _| *other != name),
            Step::ListTables => return clone_rows(&self.tables).collect(),
        }
        Vec::new()
    }
}

fn decode_number(body: &[u8]) -> i64 {
    i64::from_be_bytes(body.try_into().unwrap())
}

/// Applies `step` to the store. Each test case has its own `owner`.
fn apply_to_store(txn: &WriteTxn, owner: Id, step: &Step) -> Result<Rows, Error> {
    let (mut rows, database) = (Rows::new(), &owner.to_string());
    match step {
        Step::PutEntry(name, number) => txn.put_entry(owner, KIND, name, &number.to_be_bytes())?,
        Step::DeleteEntry(name) => rows.extend(txn.delete_entry(owner, KIND, name)?.then(|| (name.clone(), 0))),
        Step::PutPartitions(name, number, partition_count) => {
            for name in (0..*partition_count).map(|index| format!("{name}{index}")) {
                let (descriptor_id, suffix) = (Some(*number), (number % 2 == 0).then_some(name.as_str()));
                let row = PartitionRow {
                    name: &*name,
                    id: 1,
                    descriptor_id,
                    table_path_id: None,
                    suffix,
                    is_created_by_server: true,
                    body: &[][..],
                };
                txn.put_partition(owner, row)?;
            }
        }
        Step::DeletePartition(name) => txn.delete_partition(owner, name)?,
        Step::PutTable(name, number) => {
            let id = txn.get_table("hive", database, name)?.map_or_else(|| txn.allocate_id(), |row| Ok(row.id))?;
            let table_columns = TableColumns { catalog: "hive", database, name, table_type: "", location: None };
            let body = number.to_be_bytes().into();
            txn.put_table(
                &table_columns,
                &TableRow { id, database_id: owner, is_created_by_server: false, version: *number, body },
            )?;
        }
        Step::DropTable(name) => {
            txn.get_table("hive", database, name)?.map_or(Ok(()), |row| txn.mark_table_dropped(row.id, 1))?;
        }
        Step::ListEntries { .. } | Step::Scan { .. } | Step::LookUp(_) | Step::ListTables => {
            return run_query(txn, owner, step);
        }
    }
    Ok(rows)
}

fn run_query(txn: &ReadTxn, owner: Id, step: &Step) -> Result<Rows, Error> {
    let (mut rows, database) = (Rows::new(), &owner.to_string());
    match step {
        Step::ListEntries { prefix } => {
            rows.extend(
                txn.list_entries(owner, KIND, prefix)?.into_iter().map(|(name, body)| (name, decode_number(&body))),
            );
        }
        Step::Scan { start, end, limit } => {
            let _ = txn.for_each_partition_name(owner, (start, end.as_deref()), |name| {
                // Run a nested query during the scan.
                // A dry run may predict no row. In a real run, a missing row differs from the model.
                let Some(row) = txn.get_partition(owner, name)? else { return Ok(ControlFlow::Continue(())) };
                assert_eq!(row.suffix.as_deref(), (row.descriptor_id.unwrap() % 2 == 0).then_some(name));
                rows.push((row.name, row.descriptor_id.unwrap()));
                Ok::<_, Error>(if rows.len() < *limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
            })?;
        }
        Step::LookUp(names) => {
            txn.for_each_named_partition(owner, &Vec::from_iter(names.iter().map(String::as_str)), |row| {
                rows.push((row.name.into(), row.descriptor_id.unwrap()));
                Ok::<_, Error>(ControlFlow::Continue(()))
            })?;
        }
        Step::ListTables => txn.for_each_table_name("hive", database, |name| {
            rows.extend(txn.get_table("hive", database, name)?.map(|row| (name.into(), decode_number(&row.body))));
            Ok::<_, Error>(())
        })?,
        _ => panic!("{step:?} is not a query"),
    }
    Ok(rows)
}

#[test]
fn the_store_matches_a_model() {
    let directory = TempDir::new().unwrap();
    let get_sqlite_path = || directory.path().join("catalog.db").display().to_string();
    let store = Store::open(&create_postgres_store().unwrap_or_else(get_sqlite_path)).unwrap();
    let full_scans = [
        Step::ListEntries { prefix: String::new() },
        Step::Scan { start: String::new(), end: None, limit: usize::MAX },
        Step::ListTables,
    ];
    let transactions_strategy = vec((vec(build_step_strategy(), 1..16), prop::bool::weighted(0.75)), 1..6);
    let config = ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(6), ..Default::default() };
    let outcome = TestRunner::new(config).run(&transactions_strategy, |transactions| {
        let (owner, mut model) = (store.write(|txn| txn.allocate_id())?, Model::default());
        for (steps, should_commit) in transactions {
            let (mut pending_model, txn_outcome) =
                (model.clone(), if should_commit { TxnOutcome::Commit } else { TxnOutcome::Rollback });
            let apply_steps = |txn: &WriteTxn| {
                steps.iter().map(|step| apply_to_store(txn, owner, step)).collect::<Result<Vec<_>, _>>()
            };
            let actual = store.write_with_outcome(Workload::Write, &mut LockSet::default(), |txn| {
                (txn_outcome, apply_steps(txn))
            })??;
            prop_assert_eq!(actual, Vec::from_iter(steps.iter().map(|step| pending_model.apply(step))));
            if should_commit {
                model = pending_model;
            }
        }
        for step in &full_scans {
            prop_assert_eq!(store.read(|txn| run_query(txn, owner, step))?, model.apply(step));
        }
        Ok(())
    });
    outcome.unwrap();
}
