//! The names of the objects in a run. There are few names, so that clients conflict. No name is a prefix of another.

/// Databases that are never dropped.
pub const PERMANENT_DATABASES: [&str; 2] = ["permanent0", "permanent1"];
pub const TEMPORARY_DATABASES: [&str; 2] = ["temporary0", "temporary1"];

/// The names of the tables that are renamed but never dropped, so that their files and grants accumulate.
pub const PERMANENT_TABLES: [&str; 4] = ["permanent0.p0", "permanent0.p1", "permanent1.p0", "permanent1.p1"];
pub const TEMPORARY_TABLES: [&str; 8] = [
    "permanent0.t0",
    "permanent0.t1",
    "temporary0.t0",
    "temporary0.t1",
    "temporary0.t2",
    "temporary1.t0",
    "temporary1.t1",
    "temporary1.t2",
];

/// The table that is altered unconditionally, under a Hive lock.
pub const LOCKED_TABLE: &str = "permanent1.locked";

/// Returns the database name and the table name of `database.table`.
pub fn split_name(name: &str) -> (String, String) {
    let (database, table) = name.split_once('.').unwrap();
    (database.into(), table.into())
}
