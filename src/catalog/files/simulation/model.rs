//! Models the expected rows of each table. The model is updated at each commit, regardless of the reply to the client.
//! The numbered invariants are listed in [`crate::catalog::files`].

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use super::operations::{DAYS, Name, Operation, TABLE_NAMES, TableKind, get_location};
use super::storage::{Row, Tree};
use crate::catalog::Catalog;
use crate::catalog::files::transfer::TRASH_NAME;
use crate::warehouse::Location;

/// The set of names is small, so that files are overwritten.
const FILE_NAMES: [&str; 3] = ["x", "y", "z"];

#[derive(Debug)]
struct TableModel {
    kind: TableKind,
    /// Whether the table's directories must contain exactly the modeled rows.
    is_checked: bool,
    /// The files of each partition. An unpartitioned table uses the key `None`.
    directories: BTreeMap<Option<Name>, BTreeMap<Name, Row>>,
}

#[derive(Debug, Default)]
pub struct Model {
    has_database: bool,
    tables: BTreeMap<Name, TableModel>,
    last_dropped: BTreeMap<Name, TableModel>,
    /// Rows whose presence and location are unspecified: rows written during an operation on their table, and rows of a
    /// dropped external table.
    unconstrained_rows: BTreeSet<Row>,
    /// Unconstrained rows that must still exist, because no delete has committed since they were written.
    surviving_rows: BTreeSet<Row>,
    last_row: Row,
}

pub fn choose_random<T: Clone>(random: &mut TestRng, choices: &[T]) -> Option<T> {
    choices.get(random.random_range(..choices.len().max(1))).cloned()
}

impl Model {
    /// Chooses an operation that will probably succeed.
    pub fn choose_operation(&self, random: &mut TestRng, catalog: &Catalog) -> Operation {
        if !self.has_database {
            return Operation::CreateDatabase;
        }
        let [name, other_name] = [(); 2].map(|()| choose_random(random, &TABLE_NAMES).unwrap());
        let [day, other_day] = [(); 2].map(|()| choose_random(random, &DAYS).unwrap());
        let (purge, number) = (random.random_bool(0.4), random.random_range(0..40));
        let Some(table) = self.tables.get(name) else {
            return match number {
                0..10 if self.last_dropped.contains_key(name) => Operation::RestoreTable(name),
                _ => Operation::CreateTable(name, self.choose_table_kind(random, catalog)),
            };
        };
        let days = Vec::from_iter(table.directories.keys().flatten().copied());
        match number {
            0..3 => Operation::DropDatabase,
            3..7 if name != other_name => Operation::RenameTable(name, other_name),
            7..11 => Operation::Truncate { name, purge },
            11..36 if table.kind == TableKind::Partitioned && !days.contains(&day) => {
                Operation::AddPartition(name, day)
            }
            11..17 if days.contains(&day) => Operation::DropPartitions { name, days: vec![day], purge },
            17..21 if !days.is_empty() => Operation::DropPartitions { name, days, purge },
            21..28 if !days.is_empty() => Operation::RenamePartition(name, day, other_day),
            28..36 if !days.is_empty() => Operation::ExchangePartition { source: name, target: other_name, day },
            _ => Operation::DropTable { name, purge },
        }
    }

    fn choose_table_kind(&self, random: &mut TestRng, catalog: &Catalog) -> TableKind {
        let existing_table = choose_random(random, &Vec::from_iter(&self.tables));
        let new_name = format!("external{}", random.random::<u32>());
        match (
            random.random_range(0..12),
            existing_table.map(|(name, table)| (&table.kind, get_location(catalog, name, None))),
        ) {
            (0, _) => TableKind::External(catalog.warehouse().root().join(&new_name)),
            (1, Some((TableKind::Unpartitioned | TableKind::Partitioned, location))) => {
                TableKind::External(location.join(&new_name))
            }
            (2 | 3, Some((TableKind::Unpartitioned | TableKind::Partitioned, location))) => TableKind::Reader(location),
            (1..8, Some((TableKind::External(_), location))) => TableKind::ManagedOverExternal(location),
            (number, _) if number % 2 == 0 => TableKind::Unpartitioned,
            _ => TableKind::Partitioned,
        }
    }

    /// Writes one row to a location returned by `catalog`, as an engine does.
    pub fn write_row(
        &mut self,
        random: &mut TestRng,
        catalog: &Catalog,
        tree: &mut Tree,
    ) -> Option<(Location, Vec<Row>)> {
        let checked_tables = self.tables.iter().filter(|(_, table)| table.is_checked);
        let directories =
            Vec::from_iter(checked_tables.flat_map(|(name, table)| table.directories.keys().map(|day| (*name, *day))));
        let ((name, day), file_name) = (choose_random(random, &directories)?, choose_random(random, &FILE_NAMES)?);
        let file = get_location(catalog, name, day).join(file_name);
        self.last_row += 1;
        tree.list_rows(&file).values().for_each(|row| _ = self.surviving_rows.remove(row));
        tree.write_file(&file, Some(self.last_row));
        let replaced_row = self.tables.get_mut(name)?.directories.get_mut(&day)?.insert(file_name, self.last_row);
        Some((file, replaced_row.into_iter().chain([self.last_row]).collect()))
    }

    /// Applies an operation that has just committed. `concurrent_rows` were written or replaced while it ran.
    pub fn apply(&mut self, operation: &Operation, concurrent_rows: &BTreeSet<Row>, catalog: &Catalog, tree: &Tree) {
        if operation.is_delete() {
            self.surviving_rows.clear();
        }
        self.release_concurrent_rows(operation, concurrent_rows);
        match *operation {
            Operation::CreateDatabase => self.has_database = true,
            Operation::DropDatabase => {
                self.has_database = false;
                Vec::from_iter(self.tables.keys().copied()).into_iter().for_each(|name| self.drop_table(name));
            }
            Operation::CreateTable(name, ref kind) => {
                let location = get_location(catalog, name, None);
                let is_writer = !matches!(kind, TableKind::Reader(_) | TableKind::ManagedOverExternal(_));
                // A table that is created over existing files may not have precedence in its directory.
                let is_checked = is_writer && self.check_no_old_rows(&location, tree);
                let directories =
                    (*kind != TableKind::Partitioned).then(|| (None, BTreeMap::new())).into_iter().collect();
                self.tables.insert(name, TableModel { kind: kind.clone(), is_checked, directories });
            }
            Operation::DropTable { name, .. } => self.drop_table(name),
            Operation::RenameTable(name, new_name) => {
                let table = self.tables.remove(name).unwrap();
                self.tables.insert(new_name, table);
            }
            Operation::RestoreTable(name) => {
                self.has_database = true;
                self.tables.insert(name, self.last_dropped.remove(name).unwrap_or_else(build_unchecked_table));
            }
            Operation::Truncate { name, .. } => self.get_directories(name).values_mut().for_each(BTreeMap::clear),
            Operation::AddPartition(name, day) => {
                self.check_no_old_rows(&get_location(catalog, name, Some(day)), tree);
                self.get_directories(name).insert(Some(day), BTreeMap::new());
            }
            Operation::DropPartitions { name, ref days, .. } => {
                self.get_directories(name).retain(|day, _| !day.is_some_and(|day| days.contains(&day)));
            }
            Operation::RenamePartition(name, day, new_day) => self.move_partition((name, day), (name, new_day)),
            Operation::ExchangePartition { source, target, day } => self.move_partition((source, day), (target, day)),
        }
    }

    /// Removes `concurrent_rows` from the expected rows. A row written during a delete may be retained or deleted. A
    /// row written during a move may remain at the source.
    fn release_concurrent_rows(&mut self, operation: &Operation, concurrent_rows: &BTreeSet<Row>) {
        for (name, table) in &mut self.tables {
            for (_, files) in table.directories.iter_mut().filter(|(day, _)| operation.affects(name, **day)) {
                let released_files = files.extract_if(.., |_, row| concurrent_rows.contains(row));
                self.surviving_rows.extend(
                    Vec::from_iter(released_files).into_iter().filter(|_| operation.is_move()).map(|(_, row)| row),
                );
            }
        }
        if !matches!(operation, Operation::CreateDatabase | Operation::CreateTable(..) | Operation::AddPartition(..)) {
            let assigned_rows = collect_rows(self.tables.values().chain(self.last_dropped.values()));
            self.unconstrained_rows.extend(concurrent_rows.difference(&assigned_rows));
        }
    }

    fn drop_table(&mut self, name: Name) {
        let mut table = self.tables.remove(name).unwrap();
        if matches!(table.kind, TableKind::External(_)) || !table.is_checked {
            let rows = Vec::from_iter(table.directories.values().flat_map(BTreeMap::values).copied());
            self.surviving_rows.extend(rows.iter().filter(|_| table.is_checked));
            self.unconstrained_rows.extend(rows);
            table.is_checked = false;
        }
        self.last_dropped.insert(name, table);
    }

    fn move_partition(&mut self, (source, day): (Name, Name), (target, new_day): (Name, Name)) {
        let mut files = self.get_directories(source).remove(&Some(day)).unwrap_or_default();
        if !self.tables[target].is_checked {
            self.unconstrained_rows.extend(std::mem::take(&mut files).into_values());
        }
        self.get_directories(target).insert(Some(new_day), files);
    }

    fn get_directories(&mut self, name: Name) -> &mut BTreeMap<Option<Name>, BTreeMap<Name, Row>> {
        &mut self.tables.get_mut(name).unwrap().directories
    }

    /// Returns the rows of the live tables.
    pub fn list_live_rows(&self) -> BTreeSet<Row> {
        collect_rows(self.tables.values())
    }

    /// Asserts that `directory` contains no rows of dropped objects (invariant 1). Returns whether it contains no rows
    /// at all.
    fn check_no_old_rows(&self, directory: &Location, tree: &Tree) -> bool {
        let rows = tree.list_rows(directory);
        let old_rows = Vec::from_iter(rows.iter().filter(|(_, row)| !self.unconstrained_rows.contains(row)));
        assert!(old_rows.is_empty(), "dropped rows reappeared in {directory}: {old_rows:?}");
        rows.is_empty()
    }

    /// Asserts that each table has exactly its expected rows (invariants 1 and 2). No file operation may be pending.
    pub fn check_rows(&self, catalog: &Catalog, tree: &Tree) {
        for (name, table) in self.tables.iter().filter(|(_, table)| table.is_checked) {
            for (day, files) in &table.directories {
                let directory = get_location(catalog, name, *day);
                let expected_rows =
                    BTreeMap::from_iter(files.iter().map(|(file_name, row)| (directory.join(file_name), *row)));
                let mut actual_rows = tree.list_rows(&directory);
                actual_rows.retain(|file, row| {
                    file.parent().as_ref() == Some(&directory) && !self.unconstrained_rows.contains(row)
                });
                assert_eq!(actual_rows, expected_rows, "table {name} has the wrong rows");
            }
        }
        let mut rows = tree.list_rows(&catalog.warehouse().root().root());
        rows.retain(|file, _| !file.as_str().contains(TRASH_NAME));
        let lost_rows = Vec::from_iter(
            self.surviving_rows.iter().filter(|row| !rows.values().any(|actual_row| actual_row == *row)),
        );
        assert!(lost_rows.is_empty(), "rows {lost_rows:?} were deleted by an unrelated operation");
    }
}

fn collect_rows<'a>(tables: impl Iterator<Item = &'a TableModel>) -> BTreeSet<Row> {
    let checked_tables = tables.filter(|table| table.is_checked);
    checked_tables.flat_map(|table| table.directories.values().flat_map(BTreeMap::values)).copied().collect()
}

/// Returns an unchecked model for a restored table that was not the most recently dropped table of its name.
fn build_unchecked_table() -> TableModel {
    TableModel { kind: TableKind::Unpartitioned, is_checked: false, directories: BTreeMap::new() }
}
