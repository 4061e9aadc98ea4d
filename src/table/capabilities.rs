//! The operations that the metastore may perform on each table format.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// The table's own files define its columns and data files, and the metastore stores only a copy.
    pub is_self_describing: bool,
    /// The files in the table's directory are its data: the metastore counts them and is responsible for deleting them.
    pub has_data_directory: bool,
    /// An alter may replace the partition keys.
    pub can_replace_partition_keys: bool,
    /// A rename may move a managed table's directory.
    pub can_move_directory: bool,
}

impl Capabilities {
    /// The capabilities of a native Hive table. The other formats override individual fields.
    pub(super) const HIVE: Self = Self {
        is_self_describing: false,
        has_data_directory: true,
        can_replace_partition_keys: false,
        can_move_directory: true,
    };
}
