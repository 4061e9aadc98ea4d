//! Visits the fields of stored objects that can contain a secret: properties, comments, queries and locations.
//!
//! Names and types are never visited, so an edit leaves an object's identity and schema intact.

use crate::catalog::write_options::Properties;
use crate::wire::hive::{self, ChangeDetail, Database, FieldSchema, Function, Partition, StorageDescriptor, Table};

/// A callback that receives a property's key and value. For text that is not a property, the key is empty.
pub(super) type Visitor<'a> = dyn FnMut(&str, &mut String) + 'a;

pub(super) trait TextFields {
    fn visit_texts(&mut self, visit: &mut Visitor);
}

impl TextFields for String {
    fn visit_texts(&mut self, visit: &mut Visitor) {
        visit("", self);
    }
}

impl TextFields for Properties {
    fn visit_texts(&mut self, visit: &mut Visitor) {
        self.iter_mut().for_each(|(key, value)| visit(key, value));
    }
}

impl<T: TextFields> TextFields for Option<T> {
    fn visit_texts(&mut self, visit: &mut Visitor) {
        self.iter_mut().for_each(|item| item.visit_texts(visit));
    }
}

impl<T: TextFields> TextFields for Vec<T> {
    fn visit_texts(&mut self, visit: &mut Visitor) {
        self.iter_mut().for_each(|item| item.visit_texts(visit));
    }
}

macro_rules! impl_text_fields {
    ($($type:ty: $($field:ident),+;)+) => {$(
        impl TextFields for $type {
            fn visit_texts(&mut self, visit: &mut Visitor) {
                $(self.$field.visit_texts(visit);)+
            }
        }
    )+};
}

impl_text_fields! {
    hive::Catalog: description, location_uri, parameters;
    Database: description, location_uri, managed_location_uri, parameters;
    Table: sd, partition_keys, parameters, view_original_text, view_expanded_text;
    Partition: sd, parameters;
    hive::LoggedPartition: fields, location;
    hive::PartitionFields: parameters;
    StorageDescriptor: cols, location, serde_info, parameters;
    hive::SerDeInfo: description, parameters;
    FieldSchema: comment;
    Function: resource_uris;
    hive::ResourceUri: uri;
    hive::InsertEventRequestData: files_added, sub_directory_list;
    hive::Revision: table;
    ChangeDetail: catalog, old_catalog, database, old_database, table, old_table, partitions, old_partition, function, insert,
        logged_partitions, old_logged_partition, descriptors;
}
